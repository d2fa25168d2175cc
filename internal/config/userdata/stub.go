package userdata

import (
	_ "embed"
	"strings"

	"slipway/internal/aws/awsname"
)

//go:embed stub.sh
var stub string

// StubName is that of Slipway's own part.
const StubName = "00-slipway.sh"

// Stub is the part that starts the agent on EC2. It depends on nothing that a
// change to the spec moves. The spec's checks keep quotes out of its values.
func Stub(folder awsname.Folder, pool string) Part {
	values := strings.NewReplacer("@REGION@", folder.Region, "@FOLDER@", folder.String(), "@POOL@", pool, "@AGENTS@", folder.URL(awsname.AgentDir))
	return Part{Name: StubName, Type: "text/x-shellscript", Body: []byte(values.Replace(stub))}
}
