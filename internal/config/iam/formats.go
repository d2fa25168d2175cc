package iam

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	textual "go.yaml.in/yaml/v4"
	"sigs.k8s.io/yaml"
)

// entry is a mapping as the file and aws-auth both spell it.
type entry struct {
	RoleARN  string   `json:"rolearn,omitempty"`
	UserARN  string   `json:"userarn,omitempty"`
	Username string   `json:"username"`
	Groups   []string `json:"groups,omitempty"`
}

func entryOf(m Mapping) entry {
	if m.IsRole() {
		return entry{RoleARN: m.ARN, Username: m.Username, Groups: m.Groups}
	}
	return entry{UserARN: m.ARN, Username: m.Username, Groups: m.Groups}
}

func (e entry) mapping() Mapping { return Mapping{e.RoleARN + e.UserARN, e.Username, e.Groups} }

const (
	rolesKey    = "mapRoles"
	usersKey    = "mapUsers"
	accountsKey = "mapAccounts"
)

func keyOf(m Mapping) string {
	if m.IsRole() {
		return rolesKey
	}
	return usersKey
}

// FormatFile writes the JSON that the reloading file backend reads.
func FormatFile(mappings []Mapping) []byte {
	lists := map[string][]entry{rolesKey: {}, usersKey: {}}
	for _, m := range mappings {
		lists[keyOf(m)] = append(lists[keyOf(m)], entryOf(m))
	}
	text, _ := json.MarshalIndent(lists, "", "  ") // Plain data.
	return append(text, '\n')
}

// ParseFile reads that JSON.
func ParseFile(data []byte) (Backend, error) {
	var file struct {
		MapRoles, MapUsers []entry
		MapAccounts        []string
	}
	err := json.Unmarshal(data, &file)
	backend := Backend{Accounts: file.MapAccounts}
	for _, e := range slices.Concat(file.MapRoles, file.MapUsers) {
		backend.Mappings = append(backend.Mappings, e.mapping())
	}
	return backend, err
}

// AWSAuthName is that of the ConfigMap in kube-system.
const AWSAuthName = "aws-auth"

// ParseAWSAuth reads the data of the aws-auth ConfigMap. Like the server, it
// drops a key that is malformed and keeps the others.
func ParseAWSAuth(data map[string]string) (Backend, error) {
	backend := Backend{Name: EKSConfigMap}
	var troubles []error
	for _, key := range []string{rolesKey, usersKey} {
		var entries []entry
		if err := decodeKey(data, key, &entries); err != nil {
			troubles = append(troubles, err)
			continue
		}
		for _, e := range entries {
			backend.Mappings = append(backend.Mappings, e.mapping())
		}
		troubles = append(troubles, checkGroups(key, data[key]))
	}
	troubles = append(troubles, checkKeys(data))
	// An account is read as it was typed: as a number it would lose a leading zero.
	if err := textual.Unmarshal([]byte(data[accountsKey]), &backend.Accounts); err != nil {
		backend.Accounts, troubles = nil, append(troubles, malformed(accountsKey, err))
	}
	return backend, errors.Join(troubles...)
}

// checkGroups finds a group that is indented too far. That is valid YAML, which
// folds it into the group before, and so it is read by the server too.
func checkGroups(key, text string) error {
	var entries []struct{ Groups []textual.Node }
	_ = textual.Unmarshal([]byte(text), &entries) // Its shape was checked before.
	for _, e := range entries {
		for _, group := range e.Groups {
			if group.Style == 0 && strings.Contains(group.Value, " - ") {
				return fmt.Errorf("%s of aws-auth has the one group %q at line %d; line the dashes up, or quote it if it is meant", key, group.Value,
					group.Line)
			}
		}
	}
	return nil
}

func checkKeys(data map[string]string) error {
	var troubles []error
	for _, found := range slices.Sorted(maps.Keys(data)) {
		for _, key := range []string{rolesKey, usersKey, accountsKey} {
			if found != key && strings.EqualFold(found, key) {
				troubles = append(troubles, fmt.Errorf("%s of aws-auth is ignored; spell it %s", found, key))
			}
		}
	}
	return errors.Join(troubles...)
}

func decodeKey(data map[string]string, key string, target any) error {
	converted, err := yaml.YAMLToJSON([]byte(data[key]))
	if err == nil {
		err = json.Unmarshal(converted, target)
	}
	if err == nil {
		return nil
	}
	// JSON has lost the lines, so a second reading looks for the one at fault.
	var located []struct {
		RoleARN, UserARN, Username string
		Groups                     []string
	}
	return malformed(key, cmp.Or(textual.Unmarshal([]byte(data[key]), &located), err))
}

func malformed(key string, err error) error {
	cause := err.Error()
	if at, ok := errors.AsType[*textual.LoadError](err); ok {
		cause = fmt.Sprintf("line %d: %s", at.Mark.Line, at.Message)
		if strings.HasPrefix(at.Message, "cannot construct") {
			cause = fmt.Sprintf("line %d has the wrong shape; the entries, and their groups, are lists", at.Mark.Line)
		}
	}
	return fmt.Errorf("%s of aws-auth is malformed, so none of its entries count: %s", key, cause)
}

// MergeAWSAuth returns the data with wanted in place of the entries for its own
// ARNs and for those in owned. Others' entries keep all their fields, and a
// key in which nothing changes keeps its text.
func MergeAWSAuth(data map[string]string, owned []string, wanted []Mapping) (map[string]string, error) {
	merged := maps.Collect(maps.All(data))
	owned = slices.Clone(owned)
	for _, m := range wanted {
		owned = append(owned, m.ARN)
	}
	for _, key := range []string{rolesKey, usersKey} {
		var present []json.RawMessage
		if err := decodeKey(data, key, &present); err != nil {
			return nil, err
		}
		list, ours, next := []any{}, []entry{}, []entry{}
		for _, raw := range present {
			var e entry
			if json.Unmarshal(raw, &e) == nil && slices.ContainsFunc(owned, func(arn string) bool { return strings.EqualFold(arn, e.mapping().ARN) }) {
				ours = append(ours, e)
			} else {
				list = append(list, raw)
			}
		}
		for _, m := range wanted {
			if keyOf(m) == key {
				next, list = append(next, entryOf(m)), append(list, entryOf(m))
			}
		}
		if fmt.Sprintf("%q", ours) == fmt.Sprintf("%q", next) {
			continue
		}
		text, err := yaml.Marshal(list)
		if err != nil {
			return nil, err
		}
		merged[key] = string(text)
	}
	return merged, nil
}
