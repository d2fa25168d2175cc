package awsvalue

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"testing"

	"slipway/internal/aws/awsapi/awstest"
	"slipway/internal/node/revision"
)

// serveAWS points the SDK at a double, and at nothing else. Answers go by
// operation, name and version.
func serveAWS(t *testing.T, answers map[string]string) {
	t.Helper()
	awstest.Serve(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var in struct {
			SecretID, VersionID, Name string
			WithDecryption            bool
		}
		_ = json.NewDecoder(r.Body).Decode(&in)
		_, operation, _ := strings.Cut(r.Header.Get("X-Amz-Target"), ".")
		question := strings.TrimSpace(operation + " " + in.SecretID + in.Name + " " + in.VersionID)
		if in.WithDecryption {
			question += " decrypted"
		}
		answer, known := answers[question]
		if !known {
			w.WriteHeader(http.StatusBadRequest)
			answer = `{"__type": "ResourceNotFoundException"}`
			if in.Name != "" {
				answer = `{"__type": "ParameterNotFound"}`
			}
		}
		fmt.Fprint(w, answer)
	}))
	t.Setenv("AWS_REGION", "eu-west-1")
}

func TestReadPicksTheValue(t *testing.T) {
	serveAWS(t, map[string]string{
		"GetSecretValue db":           `{"SecretString": "{\"password\": \"a\\\"b\", \"port\": 5432}"}`,
		"GetSecretValue db v1":        `{"SecretString": "older"}`,
		"GetSecretValue binary":       `{"SecretBinary": "AAE="}`,
		"GetParameter /p:3 decrypted": `{"Parameter": {"Value": "third"}}`,
	})
	for ref, want := range map[revision.Remote]string{
		{Name: "db", Key: "password"}:               `a"b`,
		{Name: "db", Key: "port"}:                   "5432",
		{Name: "db", Version: "v1"}:                 "older",
		{Name: "binary"}:                            "\x00\x01",
		{Name: "/p", Parameter: true, Version: "3"}: "third",
		{Name: "db", Key: "user"}:                   `unusable value: AWS secret db has no key "user"`,
		{Name: "db", Key: "user", Version: "v1"}:    `unusable value: AWS secret db is not a JSON object, so it has no key "user"`,
		{Name: "gone"}:                              "AWS secret gone does not exist; check its name and region",
		{Name: "/gone", Parameter: true}:            "AWS parameter /gone does not exist; check its name and region",
	} {
		got, err := Read(t.Context(), ref)
		if err != nil {
			got = []byte(err.Error())
		}
		if string(got) != want || errors.Is(err, ErrContent) != strings.HasPrefix(want, "unusable") {
			t.Errorf("%+v: got %q, want %q", ref, got, want)
		}
	}
}

func TestPinFindsRegionAndVersionWithoutReadingTheValue(t *testing.T) {
	const arn = "arn:aws:secretsmanager:us-east-2:111122223333:secret:db-AbCdEf"
	const stages = `"VersionIdsToStages": {"v1": ["AWSPREVIOUS"], "v2": ["AWSCURRENT"]}`
	serveAWS(t, map[string]string{
		"DescribeSecret db":      "{" + stages + "}",
		"DescribeSecret " + arn:  "{" + stages + "}",
		"DescribeSecret deleted": `{"DeletedDate": 1700000000, ` + stages + "}",
		"GetParameter /p":        `{"Parameter": {"Version": 3}}`,
	})
	for ref, want := range map[revision.Remote]string{
		{Name: "db"}:                       "eu-west-1 v2",
		{Name: "db", Region: "ap-south-1"}: "ap-south-1 v2",
		{Name: arn}:                        "us-east-2 v2",
		{Name: "/p", Parameter: true}:      "eu-west-1 3",
		{Name: "deleted"}:                  "AWS secret deleted has no current value",
	} {
		pinned, err := Pin(t.Context(), ref)
		got := pinned.Region + " " + pinned.Version
		if err != nil {
			got = err.Error()
		}
		if got != want {
			t.Errorf("%+v: got %q, want %q", ref, got, want)
		}
	}
	t.Setenv("AWS_REGION", "")
	if _, err := Pin(t.Context(), revision.Remote{Name: "db"}); err == nil || err.Error() != "AWS secret db has no region; add region, or set AWS_REGION" {
		t.Errorf("with no region, got %v", err)
	}
}
