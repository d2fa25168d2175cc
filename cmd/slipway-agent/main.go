// Command slipway-agent is Slipway's program on a node. The CLI puts it there.
package main

import (
	"os"

	"slipway/internal/agent/command"
)

func main() { os.Exit(command.Main()) }
