package migrate

import (
	"bytes"
	"encoding/json"
	"errors"

	"slipway/internal/node/keyring"
	"slipway/internal/node/versions"
	"slipway/internal/pki"
)

// FirstSequence is above the number of any order of a release that stored none, and below that of any later one.
const FirstSequence = 100_000_000_000_000

type object = map[string]any

// StateFromFormat1 returns a state.json of format 1 in format 2.
func StateFromFormat1(data []byte) ([]byte, error) {
	var record object
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.UseNumber()
	if err := decoder.Decode(&record); err != nil {
		return nil, err
	}
	if err := flagsToOperations(record); err != nil {
		return nil, err
	}
	karpenterAsObject(record)
	record["format"], record["sequence"] = 2, FirstSequence
	return json.Marshal(record)
}

// flagsToOperations is migration 1. An apply or a restore suspends a node command.
func flagsToOperations(record object) error {
	var operations []object
	unfinished := record["unfinished"] == true
	if stored, hasRoll := record["roll"]; hasRoll && stored != nil {
		roll, isObject := stored.(object)
		if !isObject {
			return errors.New("its roll is no object")
		}
		phase := "changing"
		// endsUnfinished says that the flag was set only because this command makes machines.
		if unfinished && roll["endsUnfinished"] == true {
			phase, unfinished = "making machines", false
		}
		operations = append(operations, object{"kind": "node command", "command": roll["command"], "phase": phase, "roll": roll})
	}
	kind, phase := "apply", "making machines"
	if record["restoring"] == true {
		kind = "restore"
	}
	if record["rewriting"] == true {
		phase = "rewriting"
	}
	if unfinished || kind == "restore" || phase == "rewriting" {
		operations = append([]object{{"kind": kind, "command": kind, "phase": phase}}, operations...)
	}
	if len(operations) > 0 {
		record["operation"], record["suspended"] = operations[0], operations[1:]
	}
	return nil
}

// karpenterAsObject is migration 2.
func karpenterAsObject(record object) {
	spec, _ := record["spec"].(object)
	pools, _ := spec["pools"].([]any)
	for _, each := range pools {
		if pool, _ := each.(object); pool["karpenter"] == true {
			pool["karpenter"] = object{}
		}
	}
}

// Keys is migration 3. 0.1 derived the SSH key from sa.key, which may be about to rotate.
func Keys(keys pki.Keys) {
	if keys[keyring.LoginKey] == nil {
		keys.SetLoginKey(pki.Derive(keys["sa.key"], "slipway ssh login"))
	}
}

// UnrecordedEtcd is migration 4. It returns the tag of etcd's image in a cluster or a backup that names none.
func UnrecordedEtcd(version versions.Kubernetes) string { return version.EtcdTags()[0] }
