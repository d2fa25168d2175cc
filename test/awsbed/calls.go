package awsbed

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
)

// Call is one request to AWS.
type Call struct {
	// Caller is an ARN. Instance is set if that is an instance's session.
	Caller, Instance string
	Action, Resource string
	// Refusal is why it was denied, if it was.
	Refusal string
}

func (c Call) String() string {
	return strings.TrimSuffix(fmt.Sprintf("%s: %s on %s: %s", c.Caller, c.Action, c.Resource, c.Refusal), ": ")
}

func (b *Bed) record(call Call) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.calls = append(b.calls, call)
}

// admit decides a call, and records it.
func (b *Bed) admit(who identity, asked access) *fault {
	service, _, _ := strings.Cut(asked.action, ":")
	call := Call{Caller: who.arn, Action: asked.action, Resource: asked.resource}
	if _, session, _ := who.roleSession(); strings.HasPrefix(session, "i-") {
		call.Instance = session
	}
	err := b.authorize(who, asked)
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.throttled[asked.action] > 0 {
		b.throttled[asked.action]--
		return throttling(service)
	}
	if b.denied[asked.action] {
		err = errors.New("a service control policy denies it")
	}
	if err != nil {
		call.Refusal = err.Error()
	}
	b.calls = append(b.calls, call)
	if err != nil {
		return denial(service, fmt.Sprintf("User: %s is not authorized to perform: %s on resource: %s because %v", who.arn, asked.action, asked.resource, err))
	}
	return nil
}

func (i identity) mayDoAnything() bool { return i.arn == Operator || i.arn == rootUser }

func (b *Bed) authorize(who identity, asked access) error {
	if who.mayDoAnything() || asked.action == "sts:GetCallerIdentity" {
		return nil
	}
	name, _, _ := who.roleSession()
	found, exists := b.state().Roles[name]
	if !exists || !strings.HasPrefix(who.userID, found.ID+":") {
		return errors.New("it is no role of the account")
	}
	maps.Copy(asked.context, map[string]string{"aws:userid": who.userID, "aws:principalarn": found.ARN, "aws:principalaccount": Account,
		"aws:resourceaccount": Account, "aws:requestedregion": Region, "aws:securetransport": "true"})
	return evaluate(found.Policies, asked)
}

// Calls returns all so far, but for throttled ones.
func (b *Bed) Calls() []Call {
	b.mu.Lock()
	defer b.mu.Unlock()
	return slices.Clone(b.calls)
}

// Denials returns the calls that a policy, a signature or a missing endpoint stopped.
func (b *Bed) Denials() []Call {
	return slices.DeleteFunc(b.Calls(), func(c Call) bool { return c.Refusal == "" })
}

// OperatorActions returns what the operator and the operator's stacks have done, each once.
func (b *Bed) OperatorActions() []string {
	actions := map[string]bool{}
	for _, call := range b.Calls() {
		if call.Caller == Operator {
			actions[call.Action] = true
		}
	}
	return slices.Sorted(maps.Keys(actions))
}

// NotGrantedBy returns the OperatorActions that no Allow of the policies names. It ignores resources and conditions.
func (b *Bed) NotGrantedBy(files ...string) []string {
	var statements []statement
	for _, file := range files {
		var p policy
		b.check(json.Unmarshal(must(os.ReadFile(file)), &p))
		statements = append(statements, p.Statement...)
	}
	return slices.DeleteFunc(b.OperatorActions(), func(action string) bool {
		return action == "sts:GetCallerIdentity" || slices.ContainsFunc(statements, func(s statement) bool { return s.Effect == "Allow" && s.names(action) })
	})
}

// Deny refuses an action, such as iam:CreateRole, to everybody and to stacks.
func (b *Bed) Deny(action string) (undo func()) {
	set := func(denied bool) {
		b.mu.Lock()
		defer b.mu.Unlock()
		b.denied[action] = denied
	}
	set(true)
	return func() { set(false) }
}

// Throttle turns the next calls of an action away, and returns a count of those still to come.
func (b *Bed) Throttle(action string, calls int) (left func() int) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.throttled[action] = calls
	return func() int {
		b.mu.Lock()
		defer b.mu.Unlock()
		return b.throttled[action]
	}
}
