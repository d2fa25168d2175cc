// Command slipway turns one YAML file into a Kubernetes cluster, and keeps the two equal.
package main

import (
	"os"

	"slipway/internal/cli"
)

func main() { os.Exit(cli.Main()) }
