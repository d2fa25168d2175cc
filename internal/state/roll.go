package state

import (
	"encoding/json"
	"time"
)

// Roll is how far a node command for many nodes has come, so that the same command goes on from there.
type Roll struct {
	// Command is as the user gives it, such as "node reboot --all".
	Command string    `json:"command"`
	Began   time.Time `json:"began"`
	// Left lists the nodes that are not done.
	Left []string `json:"left"`
	// Begun holds those of them that may have had their turn in part.
	Begun map[string]Turn `json:"begun,omitempty"`
	// EndsUnfinished is set if the Record is Unfinished only because this command makes machines.
	EndsUnfinished bool `json:"endsUnfinished,omitempty"`
}

// Turn is how a node was when its turn began.
type Turn struct {
	BootID string `json:"bootID"`
	// Excused lists the checks that it failed then.
	Excused []string `json:"excused,omitempty"`
	// Machine is the provider's description of one that is to be replaced.
	Machine json.RawMessage `json:"machine,omitempty"`
	// Capacity is its group's from before a surge.
	Capacity int `json:"capacity,omitempty"`
}
