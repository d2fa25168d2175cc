package awsbed

import (
	"cmp"
	"encoding/json"
	"net/http"
	"net/url"
	"path"
	"slices"
	"strings"
)

// parametersOf returns those of a query, a form, or the top of a JSON document.
func parametersOf(r *http.Request, body []byte) url.Values {
	values := r.URL.Query()
	if _, action, isJSON := strings.Cut(r.Header.Get("X-Amz-Target"), "."); isJSON {
		var fields map[string]any
		_ = json.Unmarshal(body, &fields) // moto says what is wrong with it.
		for name, field := range fields {
			if text, ok := field.(string); ok {
				values.Set(name, text)
			}
		}
		values.Set("Action", action)
	} else if strings.HasPrefix(r.Header.Get("Content-Type"), "application/x-www-form-urlencoded") {
		values, _ = url.ParseQuery(string(body))
	}
	return values
}

func arnOf(service, name string) string {
	return "arn:aws:" + service + ":" + Region + ":" + Account + ":" + name
}

// accessesOf says all that a request needs, its own action first. For a call that only the operator makes, the resource is "*".
func accessesOf(r *http.Request, service string, body []byte, records func() state) []access {
	if service == "s3" {
		return []access{accessOfS3(r)}
	}
	given := parametersOf(r, body)
	a := access{service + ":" + cmp.Or(given.Get("Action"), restActions[r.URL.Path], r.Method+" "+r.URL.Path), "*", map[string]string{}}
	switch {
	case strings.HasPrefix(given.Get("Action"), "Describe") && service != "secretsmanager" && service != "ecr":
	case given.Has("SecretId"):
		a.resource = secretARN(records(), given.Get("SecretId"))
	case service == "ssm" && strings.HasPrefix(given.Get("Name"), "arn:"):
		a.resource = given.Get("Name")
	case service == "ssm" && given.Has("Name"):
		name, _, _ := strings.Cut(strings.TrimPrefix(given.Get("Name"), "/"), ":")
		a.resource = strings.Replace(arnOf("ssm", "parameter/"+name), Account+":parameter/aws/", ":parameter/aws/", 1)
	case given.Has("repositoryName"):
		a.resource = arnOf("ecr", "repository/"+given.Get("repositoryName"))
	case service == "sqs":
		a.resource = arnOf("sqs", cmp.Or(given.Get("QueueName"), path.Base(given.Get("QueueUrl"))))
	case service == "autoscaling":
		for _, group := range records().Groups {
			if group.Name == given.Get("AutoScalingGroupName") || slices.Contains(group.Instances, given.Get("InstanceId")) {
				a = a.on(group.ARN, "resourcetag", group.Tags)
			}
		}
	case service == "ec2":
		return accessesOfEC2(a, given, records().Tags)
	case service == "elasticloadbalancing":
		return accessesOfBalancer(a, given, records().Tags)
	}
	return []access{a}
}

var restActions = map[string]string{"/addons/supported-versions": "DescribeAddonVersions", "/openTunnel": "OpenTunnel"}

// secretARN has the six characters that AWS adds to a secret's name.
func secretARN(now state, id string) string {
	name := strings.TrimPrefix(id, arnOf("secretsmanager", "secret:"))
	if arn, exists := now.Secrets[name]; exists {
		return arn
	} else if strings.HasPrefix(id, "arn:") {
		return id
	}
	return arnOf("secretsmanager", "secret:"+name+"-AbCdEf")
}

// s3Path returns BUCKET/KEY, whichever way the request names the bucket.
func s3Path(r *http.Request) string {
	if bucket, isInHost := strings.CutSuffix(r.Host, ".s3."+Region+".amazonaws.com"); isInHost {
		return bucket + r.URL.Path
	}
	return strings.TrimPrefix(r.URL.Path, "/")
}

var (
	bucketSettings = map[string]string{"versioning": "BucketVersioning", "publicAccessBlock": "BucketPublicAccessBlock", "policy": "BucketPolicy",
		"tagging": "BucketTagging", "location": "BucketLocation", "encryption": "EncryptionConfiguration", "lifecycle": "LifecycleConfiguration"}
	s3Verbs = map[string]string{"GET": "Get", "HEAD": "Get", "PUT": "Put", "POST": "Put", "DELETE": "Delete"}
)

func accessOfS3(r *http.Request) access {
	bucket, key, _ := strings.Cut(s3Path(r), "/")
	query, verb := r.URL.Query(), s3Verbs[r.Method]
	a := access{"s3:" + verb + "Object", "arn:aws:s3:::" + strings.TrimSuffix(bucket+"/"+key, "/"), map[string]string{}}
	switch {
	case key != "" && query.Has("uploadId") && verb == "Delete":
		a.action = "s3:AbortMultipartUpload"
	case key != "" && query.Has("versionId"):
		a.action += "Version"
	case key != "":
	case query.Has("delete"):
		a.action, a.resource = "s3:DeleteObjectVersion", a.resource+"/*"
	case query.Has("versions"):
		a.action = "s3:ListBucketVersions"
	default:
		a.action = "s3:" + map[string]string{"Get": "ListBucket", "Put": "CreateBucket", "Delete": "DeleteBucket"}[verb]
		for name, setting := range bucketSettings {
			if query.Has(name) {
				a.action = "s3:" + verb + setting
			}
		}
	}
	if query.Has("prefix") {
		a.context["s3:prefix"] = query.Get("prefix")
	}
	return a
}
