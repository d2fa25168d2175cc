package keyring

import (
	"slices"

	"sigs.k8s.io/yaml"
)

// EncryptionName starts the name of each of Slipway's keys in etcd's data.
const EncryptionName = "slipway-key-"

// EncryptionConfig returns the API server's file. It always reads plain Secrets too, which an older backup holds.
func (r Ring) EncryptionConfig(read func(entry string) ([]byte, error)) ([]byte, error) {
	type fields = map[string]any
	var keys []fields
	for _, id := range r.IDs() {
		secret, err := read(Encryption.Entry(id, EncryptionKey))
		if err != nil {
			return nil, err
		}
		keys = append(keys, fields{"name": EncryptionName + id, "secret": secret})
	}
	providers := []fields{{"secretbox": fields{"keys": keys}}, {"identity": fields{}}}
	if r.Plain {
		slices.Reverse(providers)
	}
	return yaml.Marshal(fields{"apiVersion": "apiserver.config.k8s.io/v1", "kind": "EncryptionConfiguration",
		"resources": []fields{{"resources": []string{"secrets"}, "providers": providers}}})
}
