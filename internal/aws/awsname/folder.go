package awsname

import (
	"errors"
	"path"
	"regexp"
	"slices"
	"strings"
)

// Folder is a place in S3. A cluster's holds its state and all that its nodes boot from.
type Folder struct {
	Region string `json:"region"`
	Bucket string `json:"bucket"`
	Prefix string `json:"prefix"`
}

// What lies in a cluster's folder, besides its state.
const (
	// AgentDir holds the newest agent of each architecture. Every node reads it.
	AgentDir = "agents"
	// StoreDir holds programs and images by digest. Every node reads it.
	StoreDir = "store"
	// BootDir holds POOL.json, which has no secret. Every node reads it.
	BootDir = "boot"
	// PoolDir holds POOL/REVISION. A node reads only its own pool's.
	PoolDir = "pools"
	// HostDir holds SSH host keys. A node writes only the one named by its ${aws:userid}.
	HostDir = "hosts"
	// BackupDir holds scheduled backups. Only the control plane lists, writes and deletes them.
	BackupDir = "backups"
	// TemplateDir holds templates that are too large to send directly. No node reads it.
	TemplateDir = "templates"
)

// IsAddress reports whether a state location is in S3.
func IsAddress(location string) bool { return strings.HasPrefix(location, "s3://") }

var (
	bucketPattern = regexp.MustCompile(`^[a-z0-9][a-z0-9.-]{1,61}[a-z0-9]$`)
	// A prefix stands in policies and in a script, where other characters have a meaning.
	prefixPattern = regexp.MustCompile(`^([A-Za-z0-9_.-]+(/[A-Za-z0-9_.-]+)*)?$`)
)

// ParseFolder reads s3://BUCKET[/PREFIX].
func ParseFolder(address, region string) (Folder, error) {
	bucket, prefix, _ := strings.Cut(strings.TrimPrefix(address, "s3://"), "/")
	folder := Folder{Region: region, Bucket: bucket, Prefix: strings.TrimRight(prefix, "/")}
	switch parts := strings.Split(folder.Prefix, "/"); {
	case !bucketPattern.MatchString(bucket) || strings.Contains(bucket, ".."):
		return folder, errors.New("does not name a bucket; write it like s3://acme-slipway/prod, with 3 to 63 lower-case letters, digits, dots and dashes")
	case !prefixPattern.MatchString(folder.Prefix) || slices.Contains(parts, ".") || slices.Contains(parts, ".."):
		return folder, errors.New("has an unusable path; use letters, digits and . _ - between single slashes")
	}
	return folder, nil
}

// Key returns the key of an object in the folder.
func (f Folder) Key(parts ...string) string { return path.Join(f.Prefix, path.Join(parts...)) }

// Sub returns a folder within this one.
func (f Folder) Sub(name string) Folder {
	f.Prefix = f.Key(name)
	return f
}

// URL returns the regional address of an object.
func (f Folder) URL(parts ...string) string {
	if strings.Contains(f.Bucket, ".") { // S3's certificate covers only one label.
		return "https://" + Host("s3", f.Region) + "/" + f.Bucket + "/" + f.Key(parts...)
	}
	return "https://" + f.Bucket + "." + Host("s3", f.Region) + "/" + f.Key(parts...)
}

func (f Folder) String() string { return "s3://" + path.Join(f.Bucket, f.Prefix) }
