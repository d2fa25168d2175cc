package awsbed

import (
	"bufio"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

func (b *Bed) startMoto() {
	log := must(os.Create(filepath.Join(b.dir, "moto.log")))
	defer log.Close()
	command := exec.Command(filepath.Join(b.root, "out", "conda", "moto", "bin", "python"), "-B", filepath.Join(b.root, "test", "awsbed", "account"))
	// CloudFormation acts as the operator.
	command.Env = append(b.Env(), "AWS_DEFAULT_REGION="+Region, "BED_ACCOUNT="+Account, "BED_ELASTIC_PREFIX="+b.network.prefix(elasticBlock),
		"MOTO_ACCOUNT_ID="+Account, "MOTO_EC2_LOAD_DEFAULT_AMIS=false", "MOTO_IAM_LOAD_MANAGED_POLICIES=true", "TMPDIR="+b.dir)
	command.Stderr = log
	input, output := must(command.StdinPipe()), must(command.StdoutPipe())
	if err := command.Start(); err != nil {
		b.t.Fatalf("awsbed: %v; run make e2e-tools", err)
	}
	b.t.Cleanup(func() {
		input.Close()
		_ = command.Wait()
	})
	port, err := bufio.NewReader(output).ReadString('\n')
	if err != nil {
		b.t.Fatalf("awsbed: moto did not start:\n%s", tail(log.Name(), 30))
	}
	b.moto, b.motoPID = "127.0.0.1:"+strings.TrimSpace(port), command.Process.Pid
}

func tail(file string, count int) string {
	text, err := os.ReadFile(file)
	if err != nil {
		return fmt.Sprintln(err)
	}
	lines := strings.SplitAfter(string(text), "\n")
	return strings.Join(lines[max(0, len(lines)-count):], "")
}
