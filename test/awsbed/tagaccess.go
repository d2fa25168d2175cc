package awsbed

import (
	"cmp"
	"fmt"
	"maps"
	"net/url"
	"regexp"
	"slices"
	"strings"
)

// on returns the access to a resource that has such tags, or is about to get them. kind is resourcetag or requesttag.
func (a access) on(resource, kind string, tags map[string]string) access {
	service, _, _ := strings.Cut(a.action, ":")
	a.resource, a.context = resource, maps.Clone(a.context)
	for key, value := range tags {
		a.context["aws:"+kind+"/"+strings.ToLower(key)], a.context[service+":"+kind+"/"+strings.ToLower(key)] = value, value
	}
	return a
}

// tagging returns the second right that a call needs to tag what it makes.
func (a access) tagging(action string) access {
	service, creation, _ := strings.Cut(a.action, ":")
	a.action, a.context = service+":"+action, maps.Clone(a.context)
	a.context[service+":createaction"] = creation
	return a
}

func tagsAt(given url.Values, prefix string) map[string]string {
	tags := map[string]string{}
	for n := 1; given.Has(fmt.Sprint(prefix, n, ".Key")); n++ {
		tags[given.Get(fmt.Sprint(prefix, n, ".Key"))] = given.Get(fmt.Sprint(prefix, n, ".Value"))
	}
	return tags
}

var (
	ec2Kinds = map[string]string{"InstanceId": "instance", "VolumeId": "volume", "GroupId": "security-group", "SecurityGroupId": "security-group",
		"VpcId":    "vpc",
		"SubnetId": "subnet", "LaunchTemplateId": "launch-template", "LaunchTemplateName": "launch-template", "SnapshotId": "snapshot"}
	kindsByID = map[string]string{"i": "instance", "vol": "volume", "sg": "security-group", "lt": "launch-template"}
	ec2Makes  = map[string][]string{"CreateSecurityGroup": {"security-group"}, "CreateVolume": {"volume"}, "CreateLaunchTemplate": {"launch-template"},
		"CreateFleet": {"fleet", "instance", "volume"}, "RunInstances": {"instance", "volume", "network-interface"}}
	ec2Reference = regexp.MustCompile(`^(?:LaunchTemplate(?:Configs\..*)?\.)?(\w+)(?:\.\d+)?$`)
)

func accessesOfEC2(a access, given url.Values, tags map[string]map[string]string) (all []access) {
	action := given.Get("Action")
	for _, kind := range ec2Makes[action] {
		var wanted map[string]string
		for n := 1; given.Has(fmt.Sprint("TagSpecification.", n, ".ResourceType")); n++ {
			if given.Get(fmt.Sprint("TagSpecification.", n, ".ResourceType")) == kind {
				wanted = tagsAt(given, fmt.Sprint("TagSpecification.", n, ".Tag."))
			}
		}
		made := a.on(arnOf("ec2", kind+"/*"), "requesttag", wanted)
		all = append(all, made)
		if len(wanted) > 0 {
			all = append(all, made.tagging("CreateTags"))
		}
	}
	for _, name := range slices.Sorted(maps.Keys(given)) {
		id, parameter := given.Get(name), ec2Reference.ReplaceAllString(name, "$1")
		kind := ec2Kinds[parameter]
		if prefix, _, _ := strings.Cut(id, "-"); parameter == "ResourceId" {
			kind = kindsByID[prefix]
		}
		if kind != "" && !slices.Contains(ec2Makes[action], kind) {
			all = append(all, a.on(arnOf("ec2", kind+"/"+id), "resourcetag", tags[id]))
		}
	}
	if all == nil {
		return []access{a}
	}
	return all
}

func accessesOfBalancer(a access, given url.Values, tags map[string]map[string]string) []access {
	wanted := tagsAt(given, "Tags.member.")
	id := cmp.Or(given.Get("LoadBalancerName"), given.Get("LoadBalancerNames.member.1"), given.Get("LoadBalancerArn"),
		given.Get("TargetGroupArn"), given.Get("ListenerArn"), given.Get("ResourceArns.member.1"), "*")
	a = a.on(id, "resourcetag", tags[id]).on(id, "requesttag", wanted)
	if strings.HasPrefix(given.Get("Action"), "Create") && len(wanted) > 0 {
		return []access{a, a.tagging("AddTags")}
	}
	return []access{a}
}
