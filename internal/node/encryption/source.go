package encryption

import (
	"bytes"
	"path"

	"slipway/internal/node/revision"
	"slipway/internal/node/versions"
)

// Flag names the API server's EncryptionConfiguration.
const Flag = "encryption-provider-config"

// Source is where a Revision's API server has its config and its data.
type Source struct {
	// Path is the config's on the node; empty if there is none.
	Path string
	// File is empty if something other than the Revision writes the config.
	File revision.File
	// Prefix starts every key in etcd.
	Prefix string
}

// SourceOf finds the config, whether a component's file or one in a volume.
func SourceOf(r *revision.Revision) (Source, error) {
	settings, err := r.Settings(versions.APIServer)
	source := Source{Prefix: "/registry/"}
	if values := settings.Values("etcd-prefix"); values != nil {
		source.Prefix = path.Join("/", values[len(values)-1])
		if source.Prefix != "/" {
			source.Prefix += "/"
		}
	}
	if own, isOwn := r.File(revision.EncryptionPath); isOwn {
		source.Path, source.File = own.Path, own
	} else if values := settings.Values(Flag); values != nil && values[len(values)-1] != "" {
		source.Path = settings.HostPath(values[len(values)-1])
		source.File, _ = r.File(source.Path)
	}
	return source, err
}

// Same reports whether the config stays as it is. It needs no secret file's content.
func (s Source) Same(other Source) bool {
	return s.Path == other.Path && s.File.Stamp == other.File.Stamp && (s.File.Stamp != "" || bytes.Equal(s.File.Content, other.File.Content))
}

// OfUser returns the source, unless the config is Slipway's own. A plan decrypts all that is under that before it goes.
func (s Source) OfUser() Source {
	if s.Path == revision.EncryptionPath {
		return Source{Prefix: s.Prefix}
	}
	return s
}
