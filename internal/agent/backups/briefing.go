package backups

import (
	"os"
	"time"

	"slipway/internal/agent/records"
	"slipway/internal/node/protocol"
)

// label is what each look needs of the briefing, which may be large.
type label struct {
	Digest, Access string
	// Time is when the node was briefed, and Created when the cluster was made.
	Time, Created time.Time
}

func briefingFile(root records.Root) records.File[protocol.Briefing] {
	return records.File[protocol.Briefing](root.Path(recordDir + "/briefing.json"))
}

// labelFile may be lost: the CLI then briefs the node again.
func labelFile(root records.Root) records.File[label] {
	return records.File[label](root.Path(recordDir + "/label.json"))
}

// Brief stores what the CLI tells a control-plane node.
func Brief(root records.Root, briefing protocol.Briefing) error {
	if err := os.MkdirAll(root.Path(recordDir), 0o700); err != nil {
		return err
	}
	if err := briefingFile(root).Write(briefing); err != nil {
		return err
	}
	return labelFile(root).Write(label{Digest: briefing.Digest(), Access: briefing.Access, Time: time.Now(), Created: briefing.Created})
}
