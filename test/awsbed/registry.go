package awsbed

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"io"
	"log"
	"net/http"
	"regexp"
	"slices"
	"time"

	"github.com/google/go-containerregistry/pkg/registry"
)

func registryPassword(who identity) string {
	return who.access.AccessKeyID + digest([]byte(who.access.SecretAccessKey))
}

func answerRegistryLogin(w http.ResponseWriter, who identity) {
	_ = json.NewEncoder(w).Encode(map[string]any{"authorizationData": []any{map[string]any{"proxyEndpoint": "https://" + ECR,
		"expiresAt": time.Now().Add(12 * time.Hour).Unix(), "authorizationToken": base64.StdEncoding.EncodeToString([]byte("AWS:" + registryPassword(who)))}}})
}

var (
	registryPath    = regexp.MustCompile(`^/v2/(.+)/(manifests|blobs|tags)/`)
	registryActions = map[string]string{"GET manifests": "BatchGetImage", "HEAD manifests": "BatchGetImage", "PUT manifests": "PutImage",
		"GET blobs": "GetDownloadUrlForLayer", "HEAD blobs": "BatchCheckLayerAvailability", "POST blobs": "InitiateLayerUpload",
		"PATCH blobs": "UploadLayerPart", "PUT blobs": "CompleteLayerUpload", "GET tags": "ListImages"}
)

// newRegistry is ECR's registry protocol, which moto lacks. A login has the rights of whoever asked for it.
func (b *Bed) newRegistry() http.HandlerFunc {
	images := registry.New(registry.Logger(log.New(io.Discard, "", 0)), registry.WithBlobHandler(registry.NewDiskBlobHandler(b.t.TempDir())))
	refuse := func(w http.ResponseWriter, status int, code, message string) {
		w.WriteHeader(status)
		fmt.Fprintf(w, `{"errors":[{"code":%q,"message":%q}]}`, code, message)
	}
	return func(w http.ResponseWriter, r *http.Request) {
		user, password, _ := r.BasicAuth()
		stored, _ := b.sts.keys.Load(password[:min(len(password), 20)])
		who, known := stored.(identity)
		if !known || user != "AWS" || password != registryPassword(who) {
			w.Header().Set("WWW-Authenticate", `Basic realm="https://`+ECR+`/",service="ecr.amazonaws.com"`)
			http.Error(w, "Not Authorized", http.StatusUnauthorized)
			return
		}
		if match := registryPath.FindStringSubmatch(r.URL.Path); match != nil {
			if denied := b.admit(who, access{"ecr:" + registryActions[r.Method+" "+match[2]], arnOf("ecr", "repository/"+match[1]),
				map[string]string{}}); denied != nil {
				refuse(w, http.StatusForbidden, "DENIED", denied.message)
				return
			}
			if !slices.Contains(b.state().Repositories, match[1]) {
				refuse(w, http.StatusNotFound, "NAME_UNKNOWN", "The repository with name '"+match[1]+"' does not exist in the registry with id '"+Account+"'")
				return
			}
		}
		images.ServeHTTP(w, r)
	}
}
