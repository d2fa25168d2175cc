package process

import (
	"bytes"
	"errors"
	"fmt"
	"os/exec"
	"slices"
	"strings"
)

// Where to get the programs that only some users need.
const (
	Helm      = "https://helm.sh/docs/intro/install"
	Kustomize = "https://kubectl.docs.kubernetes.io/installation/kustomize"
)

// Tool is Run for such a program. Its error is the program's own message, or says where to get it.
func Tool(command *exec.Cmd, source string) ([]byte, error) {
	var stderr bytes.Buffer
	command.Stderr = &stderr
	printed, err := command.Output()
	name := command.Args[0]
	if errors.Is(err, exec.ErrNotFound) {
		return nil, fmt.Errorf("needs the %s program, which is not on PATH; install it with your package manager, or see %s", name, source)
	} else if err == nil || stderr.Len() == 0 {
		return printed, err
	}
	lines := slices.DeleteFunc(strings.Split(stderr.String(), "\n"), func(line string) bool { return strings.HasPrefix(line, "Use --debug") })
	return nil, fmt.Errorf("%s failed%s", name, Quote(strings.ReplaceAll("\n"+strings.Join(lines, "\n"), "\nError: ", "\n"), 20))
}
