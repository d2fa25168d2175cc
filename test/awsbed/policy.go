package awsbed

import (
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
)

// oneOrMany is how policies write lists.
type oneOrMany[T any] []T

func (l *oneOrMany[T]) UnmarshalJSON(data []byte) error {
	if data[0] != '[' {
		data = slices.Concat([]byte("["), data, []byte("]"))
	}
	return json.Unmarshal(data, (*[]T)(l))
}

type policy struct {
	Version   string
	Statement oneOrMany[statement]
}

type statement struct {
	Effect                                   string
	Action, NotAction, Resource, NotResource oneOrMany[string]
	Principal                                map[string]oneOrMany[string]
	Condition                                map[string]map[string]oneOrMany[any]
}

// access is what a policy is asked. The keys of its context are in lower case.
type access struct {
	action, resource string
	context          map[string]string
}

// evaluate returns nil if identity-based policies allow an access.
func evaluate(policies []policy, a access) error {
	verdict := errors.New("no identity-based policy allows it")
	for _, p := range policies {
		for _, s := range p.Statement {
			applies, err := s.applies(a, p.Version == "2012-10-17")
			switch {
			case err != nil:
				return err
			case applies && s.Effect == "Deny":
				return errors.New("an identity-based policy denies it explicitly")
			case applies && s.Effect == "Allow":
				verdict = nil
			}
		}
	}
	return verdict
}

func (s statement) names(action string) bool {
	return selects(s.Action, s.NotAction, func(pattern string) bool {
		return glob{wild: true}.matches(strings.ToLower(pattern), strings.ToLower(action))
	})
}

func (s statement) applies(a access, hasVariables bool) (bool, error) {
	like := glob{wild: true}
	if hasVariables {
		like.variables = a.context
	}
	if !s.names(a.action) || !selects(s.Resource, s.NotResource, func(pattern string) bool { return like.matches(pattern, a.resource) }) {
		return false, nil
	}
	for operator, tests := range s.Condition {
		for key, wanted := range tests {
			value, isSet := a.context[strings.ToLower(key)]
			if ok, err := holds(operator, like, wanted, value, isSet); !ok {
				return false, err
			}
		}
	}
	return true, nil
}

func selects(these, allBut []string, matches func(string) bool) bool {
	if allBut != nil {
		return !slices.ContainsFunc(allBut, matches)
	}
	return slices.ContainsFunc(these, matches)
}

func holds(operator string, g glob, wanted []any, value string, isSet bool) (bool, error) {
	set, test, isOfSet := strings.Cut(operator, ":")
	if !isOfSet {
		test = operator
	}
	test, ifExists := strings.CutSuffix(test, "IfExists")
	negated := strings.Contains(test, "Not")
	switch strings.Replace(test, "Not", "", 1) {
	case "Null":
		return fmt.Sprint(wanted[0]) == fmt.Sprint(!isSet), nil
	case "StringEquals", "Bool":
		g.wild = false
	case "StringLike", "ArnLike", "ArnEquals":
	default:
		return false, fmt.Errorf("the test bed does not know the condition %s", operator)
	}
	if !isSet {
		return ifExists || set == "ForAllValues" || (negated && !isOfSet), nil
	}
	return slices.ContainsFunc(wanted, func(w any) bool { return g.matches(fmt.Sprint(w), value) }) != negated, nil
}

// glob says what is special in a policy's text.
type glob struct {
	wild      bool
	variables map[string]string
}

var globToken = regexp.MustCompile(`(?s)\$\{[^}]+\}|.`)

// matches is false for a pattern with a variable that is not set.
func (g glob) matches(pattern, value string) bool {
	expression := "(?s)^"
	for _, token := range globToken.FindAllString(pattern, -1) {
		if wildcard, is := map[string]string{"*": ".*", "?": "."}[token]; is && g.wild {
			expression += wildcard
			continue
		}
		if name, is := strings.CutPrefix(strings.TrimSuffix(token, "}"), "${"); is && g.variables != nil {
			token, is = g.variables[strings.ToLower(name)]
			if slices.Contains([]string{"*", "?", "$"}, name) {
				token = name
			} else if !is {
				return false
			}
		}
		expression += regexp.QuoteMeta(token)
	}
	return regexp.MustCompile(expression + "$").MatchString(value)
}
