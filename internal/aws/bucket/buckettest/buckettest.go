// Package buckettest is as much of S3 as Slipway needs: one versioned bucket, and conditional writes.
package buckettest

import (
	"crypto/sha256"
	"fmt"
	"io"
	"maps"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"

	"slipway/internal/aws/awsapi/awstest"
)

// S3 has one bucket, of whatever name. Set its fields only between calls.
type S3 struct {
	Made bool
	// Settings holds the bodies that made and set up the bucket, by their query.
	Settings map[string]string

	mu sync.Mutex
	// versions are by key, the newest first.
	versions map[string][]version
	lastID   int
	denies   func(*http.Request) bool
}

type version struct {
	id, data string
	isMarker bool
}

// Start points the standard AWS settings at a new one.
func Start(t *testing.T) *S3 {
	t.Helper()
	s := &S3{Settings: map[string]string{}, versions: map[string][]version{}}
	awstest.Serve(t, s)
	return s
}

// Deny refuses the chosen requests from now on; with nil, none.
func (s *S3) Deny(chosen func(*http.Request) bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.denies = chosen
}

// Put gives an object a new version.
func (s *S3) Put(key, data string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.add(key, version{data: data})
}

// Delete hides an object behind a marker.
func (s *S3) Delete(key string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.add(key, version{isMarker: true})
}

// Get returns an object's content; "" if there is none.
func (s *S3) Get(key string) string {
	s.mu.Lock()
	defer s.mu.Unlock()
	data, _ := s.current(key)
	return data
}

// Keys returns, sorted, those that have any version or marker.
func (s *S3) Keys() []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.keysBelow("")
}

func (s *S3) add(key string, v version) {
	s.lastID++
	v.id = strconv.Itoa(s.lastID)
	s.versions[key] = slices.Insert(s.versions[key], 0, v)
}

func (s *S3) current(key string) (data string, exists bool) {
	if all := s.versions[key]; len(all) > 0 {
		return all[0].data, !all[0].isMarker
	}
	return "", false
}

func (s *S3) keysBelow(prefix string) []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(s.versions)), func(key string) bool { return len(s.versions[key]) == 0 || !strings.HasPrefix(key, prefix) })
}

func (s *S3) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	s.mu.Lock()
	defer s.mu.Unlock()
	refuse := func(status int, code string) {
		w.WriteHeader(status)
		fmt.Fprintf(w, "<Error><Code>%s</Code></Error>", code)
	}
	tagOf := func(data string) string { return fmt.Sprintf(`"%x"`, sha256.Sum256([]byte(data))) }
	_, key, _ := strings.Cut(strings.TrimPrefix(r.URL.Path, "/"), "/")
	body, _ := io.ReadAll(r.Body)
	stored, exists := s.current(key)
	switch query, expected := r.URL.Query(), r.Header.Get("If-Match"); {
	case s.denies != nil && s.denies(r):
		refuse(http.StatusForbidden, "AccessDenied")
	case key == "" && r.Method == http.MethodPut:
		s.Made, s.Settings[strings.TrimSuffix(r.URL.RawQuery, "=")] = true, string(body)
	case !s.Made:
		refuse(http.StatusNotFound, "NoSuchBucket")
	case query.Has("list-type"):
		s.list(w, query.Get("prefix"))
	case query.Has("versions"):
		s.listVersions(w, query.Get("prefix"))
	case key == "":
	case !exists && (r.Method == http.MethodGet || expected != ""):
		refuse(http.StatusNotFound, "NoSuchKey")
	case (expected != "" && expected != tagOf(stored)) || (exists && r.Header.Get("If-None-Match") == "*"):
		refuse(http.StatusPreconditionFailed, "PreconditionFailed")
	case r.Method == http.MethodPut:
		s.add(key, version{data: string(body)})
		w.Header().Set("ETag", tagOf(string(body)))
	case r.Method == http.MethodDelete && query.Has("versionId"):
		s.versions[key] = slices.DeleteFunc(s.versions[key], func(v version) bool { return v.id == query.Get("versionId") })
	case r.Method == http.MethodDelete:
		s.add(key, version{isMarker: true})
	default:
		w.Header().Set("ETag", tagOf(stored))
		fmt.Fprint(w, stored)
	}
}

// list knows only the delimiter "/".
func (s *S3) list(w io.Writer, prefix string) {
	var entries []string
	for _, key := range s.keysBelow(prefix) {
		folder, _, isDeeper := strings.Cut(key[len(prefix):], "/")
		if _, exists := s.current(key); exists && isDeeper {
			entries = append(entries, "<CommonPrefixes><Prefix>"+prefix+folder+"/</Prefix></CommonPrefixes>")
		} else if exists {
			entries = append(entries, "<Contents><Key>"+key+"</Key></Contents>")
		}
	}
	fmt.Fprint(w, "<ListBucketResult>", strings.Join(slices.Compact(entries), ""), "</ListBucketResult>")
}

func (s *S3) listVersions(w io.Writer, prefix string) {
	fmt.Fprint(w, "<ListVersionsResult>")
	for _, key := range s.keysBelow(prefix) {
		for i, v := range s.versions[key] {
			kind := "Version"
			if v.isMarker {
				kind = "DeleteMarker"
			}
			fmt.Fprintf(w, "<%s><Key>%s</Key><VersionId>%s</VersionId><IsLatest>%t</IsLatest></%[1]s>", kind, key, v.id, i == 0)
		}
	}
	fmt.Fprint(w, "</ListVersionsResult>")
}
