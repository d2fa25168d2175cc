package artifact_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	"slipway/internal/artifact"
	"slipway/internal/aws/awsapi/awstest"
)

func TestMissingECRRepositoriesAreCreated(t *testing.T) {
	repositories := []string{"mirror/pause"}
	awstest.Serve(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var asked struct {
			RegistryID, RepositoryName string
			RepositoryNames            []string
		}
		_ = json.NewDecoder(r.Body).Decode(&asked)
		switch {
		case asked.RegistryID != "111122223333" || !strings.Contains(r.Header.Get("Authorization"), "/eu-west-1/ecr/"):
			http.Error(w, `{"__type":"AccessDeniedException"}`, http.StatusBadRequest)
		case asked.RepositoryName != "":
			repositories = append(repositories, asked.RepositoryName)
			fmt.Fprint(w, "{}")
		case slices.Contains(repositories, asked.RepositoryNames[0]):
			fmt.Fprint(w, "{}")
		default:
			http.Error(w, `{"__type":"RepositoryNotFoundException"}`, http.StatusBadRequest)
		}
	}))
	for _, host := range []string{"111122223333.dkr.ecr.eu-west-1.amazonaws.com", "registry.example.com"} {
		images := []string{host + "/mirror/pause:3.10", host + "/mirror/coredns/coredns:v1", host + "/mirror/coredns/coredns:v2", host + "/" + host[:3] + ":1"}
		if err := (artifact.Registry{Host: host}).CreateRepositories(t.Context(), images); err != nil {
			t.Fatal(err)
		}
	}
	if want := []string{"mirror/pause", "mirror/coredns/coredns", "111"}; !slices.Equal(repositories, want) {
		t.Errorf("the repositories are %v, not %v", repositories, want)
	}
}
