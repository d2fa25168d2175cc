package protocol

import "fmt"

// Number names this protocol. It rises with any change that a CLI or an agent of the last Number would misread.
const Number = "3"

// Banner is what the agent prints for CommandProtocol. The CLI knows an agent's file by it.
const Banner = "slipway-agent, protocol " + Number + "."

// BannerBytes puts the Banner together at run time, so that the CLI's own file does not hold it.
func BannerBytes() []byte { return fmt.Appendf(nil, "slipway-agent, protocol %s.", Number) }

// Code is a failure that the CLI acts on. A command exits with it as its status.
type Code int

// Any other failure has the status 1, and its message on standard error.
const (
	// ErrOtherProtocol says that the node's agent does not speak this Number.
	ErrOtherProtocol Code = 97 + iota
	// ErrNoEtcdData says that a member has lost its data.
	ErrNoEtcdData
	// ErrNoAgent says that the machine does not have the agent that was asked for.
	ErrNoAgent
)

var messages = map[Code]string{
	ErrOtherProtocol: "its agent is of another release; run slipway apply",
	ErrNoEtcdData:    "etcd has no data",
	ErrNoAgent:       "the machine has no agent; run slipway apply",
}

func (c Code) Error() string { return messages[c] }

// CodeOf returns the Code that an exit status stands for, if there is one.
func CodeOf(status int) (Code, bool) {
	_, isCode := messages[Code(status)]
	return Code(status), isCode
}
