package protocol

// The commands of slipway-agent that the CLI runs on a node.
const (
	CommandIntroduce       = "introduce"
	CommandEnrol           = "enrol"
	CommandLend            = "lend"
	CommandTakeOver        = "take-over"
	CommandProtocol        = "protocol"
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

// NumberFlag is the first argument of each command that the CLI runs. An agent of another Number answers ErrOtherProtocol.
const NumberFlag = "--protocol=" + Number

// ZstdFlag tells a command that its standard input is compressed.
const ZstdFlag = "--zstd"
