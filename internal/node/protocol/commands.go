package protocol

// The subcommands of `slipway agent` that the CLI runs on a node.
const (
	CommandIntroduce       = "introduce"
	CommandEnrol           = "enrol"
	CommandRelink          = "relink"
	CommandTrust           = "trust"
	CommandReceive         = "receive"
	CommandLoadImages      = "load-images"
	CommandFetch           = "fetch"
	CommandReset           = "reset"
	CommandObserve         = "observe"
	CommandSubmit          = "submit"
	CommandFollow          = "follow"
	CommandReboot          = "reboot"
	CommandCheck           = "check"
	CommandInspect         = "inspect"
	CommandRecheck         = "recheck"
	CommandPauseImage      = "pause-image"
	CommandAnswer          = "answer"
	CommandAwaitName       = "await-name"
	CommandAwaitDNS        = "await-dns"
	CommandCredential      = "credential"
	CommandStepDown        = "step-down"
	CommandSnapshot        = "snapshot"
	CommandSalvage         = "salvage"
	CommandVerify          = "verify"
	CommandBrief           = "brief"
	CommandCoreAddons      = "core-addons"
	CommandEtcdMembers     = "etcd-members"
	CommandEtcdRemove      = "etcd-remove"
	CommandEtcdScrub       = "etcd-scrub"
	CommandKeys            = "keys"
	CommandRead            = "read"
	CommandReadAPI         = "read-api"
	CommandRelay           = "relay"
	CommandAcknowledge     = "acknowledge"
	CommandUpdates         = "updates"
	CommandUpdate          = "update"
	CommandDiagnose        = "diagnose"
	CommandEncryptionUsage = "encryption-usage"
)

// OnlyReads is CommandRead's answer to any command that does more.
const OnlyReads = "this login may only read; all else needs the cluster's keys"

// StatusNoEtcdData is that with which CommandSalvage exits if the member has no data.
const StatusNoEtcdData = 98
