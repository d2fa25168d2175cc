package builtin

import (
	"regexp"
	"strings"

	"slipway/internal/config/iam"
	"slipway/internal/config/problem"
	"slipway/internal/config/spec"
	"slipway/internal/node/revision"
	"slipway/internal/node/versions"
)

// SignIn names the add-on that serves IAM sign-in.
const SignIn = "slipway/sign-in"

// The API of the authenticator's CRD backend.
const (
	MappingGroup    = "iamauthenticator.k8s.aws"
	MappingVersion  = "v1alpha1"
	MappingResource = "iamidentitymappings"
)

var signIn = Addon{
	Name: SignIn,
	Wanted: func(cluster *spec.ClusterSpec) (problem.Place, bool) {
		return cluster.Authentication.At.Field("aws"), cluster.Authentication.AWS != nil && cluster.Provider.EKS == nil
	},
	Objects: signInObjects,
	// Others' mappings would go with their definition.
	Keeps: func(kind string) bool { return kind == "CustomResourceDefinition" },
}

// signInObjects returns what the backends in the API need, and no more.
func signInObjects(in Inputs) []fields {
	server := grantee{"User", versions.Authenticator, systemNamespace}
	var objects []fields
	for _, backend := range in.Cluster.Authentication.AWS.Backends() {
		switch backend.Name {
		case iam.EKSConfigMap:
			objects = append(objects, server.grant("", named(reading("", "configmaps"), "aws-auth"))...)
		case iam.CRD:
			objects = append(objects, mappingDefinition())
			objects = append(objects, server.grant("Cluster", rule(MappingGroup, MappingResource, "get", "list", "watch"),
				rule(MappingGroup, MappingResource+"/status", "patch", "update"), rule("", "events", "create", "patch", "update"))...)
			for _, mapping := range backend.Mappings {
				objects = append(objects, fields{"apiVersion": MappingGroup + "/" + MappingVersion, "kind": "IAMIdentityMapping",
					"metadata": fields{"name": mappingName(mapping.ARN)}, "spec": mapping})
			}
		}
	}
	return objects
}

var unfitForName = regexp.MustCompile(`[^a-z0-9]+`)

func mappingName(arn string) string {
	arn = strings.ToLower(arn)
	return "slipway-" + unfitForName.ReplaceAllString(arn[strings.LastIndexAny(arn, ":/")+1:], "-") + "-" + revision.Hash(arn)[:8]
}

func mappingDefinition() fields {
	text := fields{"type": "string"}
	object := func(properties fields) fields { return fields{"type": "object", "properties": properties} }
	declared := object(fields{"arn": text, "username": text, "groups": fields{"type": "array", "items": text}})
	declared["required"] = []string{"arn", "username"}
	return fields{
		"apiVersion": "apiextensions.k8s.io/v1", "kind": "CustomResourceDefinition",
		"metadata": fields{"name": MappingResource + "." + MappingGroup},
		"spec": fields{
			"group": MappingGroup, "scope": "Cluster",
			"names": fields{"plural": MappingResource, "singular": "iamidentitymapping", "kind": "IAMIdentityMapping"},
			"versions": []fields{{"name": MappingVersion, "served": true, "storage": true, "subresources": fields{"status": fields{}},
				"schema": fields{"openAPIV3Schema": object(fields{"spec": declared, "status": object(fields{"canonicalARN": text, "userID": text})})}}},
		},
	}
}
