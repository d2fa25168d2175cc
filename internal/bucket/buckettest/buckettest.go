// Package buckettest is as much of S3 as state needs: one bucket, and conditional writes.
package buckettest

import (
	"crypto/sha256"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"sync"
	"testing"
)

// S3 holds objects by BUCKET/KEY, and the bucket's settings by their query.
type S3 struct {
	sync.Mutex
	Objects map[string][]byte
	Made    bool
}

// Start points the standard AWS settings at a new one.
func Start(t *testing.T) *S3 {
	t.Helper()
	s := &S3{Objects: map[string][]byte{}}
	server := httptest.NewServer(s)
	t.Cleanup(server.Close)
	for name, value := range map[string]string{"AWS_ENDPOINT_URL": server.URL, "AWS_ACCESS_KEY_ID": "id", "AWS_SECRET_ACCESS_KEY": "key", "AWS_PROFILE": "",
		"AWS_EC2_METADATA_DISABLED": "true", "AWS_CONFIG_FILE": os.DevNull, "AWS_SHARED_CREDENTIALS_FILE": os.DevNull} {
		t.Setenv(name, value)
	}
	return s
}

func (s *S3) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	s.Lock()
	defer s.Unlock()
	refuse := func(status int, code string) {
		w.WriteHeader(status)
		fmt.Fprintf(w, "<Error><Code>%s</Code></Error>", code)
	}
	tagOf := func(data []byte) string { return fmt.Sprintf(`"%x"`, sha256.Sum256(data)) }
	name, isBucket := strings.Trim(r.URL.Path, "/"), !strings.Contains(strings.Trim(r.URL.Path, "/"), "/")
	body, _ := io.ReadAll(r.Body)
	stored, exists := s.Objects[name]
	switch expected := r.Header.Get("If-Match"); {
	case isBucket && r.Method == http.MethodPut:
		s.Made, s.Objects[strings.TrimSuffix(r.URL.RawQuery, "=")] = true, body
	case !s.Made:
		refuse(http.StatusNotFound, "NoSuchBucket")
	case isBucket:
	case !exists && (r.Method == http.MethodGet || expected != ""):
		refuse(http.StatusNotFound, "NoSuchKey")
	case (expected != "" && expected != tagOf(stored)) || (exists && r.Header.Get("If-None-Match") == "*"):
		refuse(http.StatusPreconditionFailed, "PreconditionFailed")
	case r.Method == http.MethodPut:
		s.Objects[name] = body
		w.Header().Set("ETag", tagOf(body))
	case r.Method == http.MethodDelete:
		delete(s.Objects, name)
	default:
		w.Header().Set("ETag", tagOf(stored))
		_, _ = w.Write(stored)
	}
}
