package clustertest

import (
	"fmt"
	"strings"
	"testing"
	"testing/synctest"
)

// Sim is a World under test. It fails the test as soon as a promise is broken.
type Sim struct {
	*World
	T *testing.T
	// Spec is what the next command gets.
	Spec Spec
	// During says what is being tried, for the message of a failure.
	During string
}

func (s *Sim) fail(format string, args ...any) {
	s.T.Helper()
	s.T.Fatalf("%s\n%s", fmt.Sprintf(format, args...), s.During)
}

// Simulate runs a test in a bubble, on a cluster that has been made from a spec.
func Simulate(t *testing.T, first Spec, test func(*Sim)) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) {
		s := &Sim{World: NewWorld(), T: t, Spec: first}
		s.Converge()
		test(s)
	})
}

// Try runs a command with the Sim's spec.
func (s *Sim) Try(command Command) Result {
	s.T.Helper()
	command.Spec = s.Spec
	result := s.Run(command)
	if err := s.Violations(); err != nil {
		s.fail("%v\n%s%v", err, result.Text(), result.Err)
	}
	return result
}

// Must is Try for a command that succeeds.
func (s *Sim) Must(command Command) Result {
	s.T.Helper()
	result := s.Try(command)
	if result.Err != nil {
		s.fail("%s%v", result.Text(), result.Err)
	}
	return result
}

// Fails is Try for a command that fails with the given words.
func (s *Sim) Fails(command Command, words ...string) Result {
	s.T.Helper()
	result := s.Try(command)
	if result.Err == nil {
		s.fail("it succeeded:\n%s", result.Text())
	}
	s.Contains(result.Err.Error(), words...)
	return result
}

// Contains demands each of the parts in a text.
func (s *Sim) Contains(text string, parts ...string) {
	s.T.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			s.fail("%q is missing from:\n%s", part, text)
		}
	}
}

// Plan returns the plan for the Sim's spec.
func (s *Sim) Plan() Result {
	s.T.Helper()
	return s.Must(Command{PlanOnly: true})
}

// Converge applies the spec once, with consent to lose what its plan names, and demands that the cluster is then as it says.
func (s *Sim) Converge() Result {
	s.T.Helper()
	result := s.Must(Command{AllowDataLoss: true})
	if !result.Plan.IsEmpty() {
		s.IsConverged()
	} else if err := s.Differences(result.Target); err != nil {
		s.fail("the plan is empty, but %v", err)
	}
	return result
}

// IsConverged demands that the cluster is as the spec says, and that its plan says so too.
func (s *Sim) IsConverged() {
	s.T.Helper()
	again := s.Plan()
	if err := s.Differences(again.Target); err != nil || !again.Plan.IsEmpty() {
		s.fail("the cluster has not converged: %v\n%s", err, again.Text())
	}
}
