package spec

import (
	"net/netip"
	"net/url"
	"path"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/distribution/reference"
	"k8s.io/apimachinery/pkg/util/validation"

	"slipway/internal/config/problem"
)

var (
	namePattern      = regexp.MustCompile(`^[a-z0-9]([a-z0-9-]{0,28}[a-z0-9])?$`)
	entryNamePattern = regexp.MustCompile(`^[A-Za-z0-9_][A-Za-z0-9._-]{0,99}$`)
)

// checkName checks a name that becomes part of host names and labels.
func checkName(name string, at problem.Place, problems *problem.List) {
	if required(name, at, problems) && !namePattern.MatchString(name) {
		problems.Unreadablef(at, "%q is not a valid name; use at most 30 lower-case letters, digits and inner dashes", name)
	}
}

// checkEntryName checks a name that becomes a file's name.
func checkEntryName(name string, at problem.Place, problems *problem.List) {
	if required(name, at, problems) && !entryNamePattern.MatchString(name) {
		problems.Unreadablef(at, "%q is not a valid name; use letters, digits and . _ -, and start with no dot or dash", name)
	}
}

func required(value string, at problem.Place, problems *problem.List) bool {
	if value == "" {
		problems.Unreadablef(at, "is required")
	}
	return value != ""
}

// checkNodePath checks and tidies an absolute path on a node.
func checkNodePath(value *string, at problem.Place, problems *problem.List) {
	switch {
	case !required(*value, at, problems):
	case !path.IsAbs(*value):
		problems.Unreadablef(at, "%q is not an absolute path; start it with /", *value)
	case slices.Contains(strings.Split(*value, "/"), ".."), strings.ContainsFunc(*value, unicode.IsControl):
		problems.Unreadablef(at, "%q holds .. or a control character; write the plain path", *value)
	case path.Clean(*value) == "/":
		problems.Unreadablef(at, "cannot be the root directory")
	default:
		*value = path.Clean(*value)
	}
}

// checkLine refuses what would break out of a line in a unit or a config file.
func checkLine(value string, at problem.Place, problems *problem.List) {
	if strings.ContainsFunc(value, unicode.IsControl) || strings.HasSuffix(value, `\`) {
		problems.Unreadablef(at, "must be one line, with no control character and no backslash at its end")
	}
}

// checkChoice checks a field against its choices. The first is the default.
func checkChoice(value *string, at problem.Place, problems *problem.List, choices ...string) {
	if *value == "" {
		*value = choices[0]
	} else if !slices.Contains(choices, *value) {
		problems.Unreadablef(at, "unknown value %q; %s", *value, problem.Suggest(*value, choices))
	}
}

func checkURL(value string, at problem.Place, problems *problem.List) {
	if parsed, err := url.Parse(value); err != nil || parsed.Host == "" || (parsed.Scheme != "http" && parsed.Scheme != "https") {
		problems.Unreadablef(at, "is not an address like https://host:port")
	}
}

func checkImage(image string, at problem.Place, problems *problem.List) {
	if _, err := reference.ParseNormalizedNamed(image); required(image, at, problems) && err != nil {
		problems.Unreadablef(at, "%q is not an image; write one like registry.example.com/team/tool:1.2", image)
	}
}

// isHostName takes IPv4 addresses too, but no mistyped one such as 10.0.0.256.
func isHostName(name string) bool {
	if strings.Trim(name, "0123456789.") == "" {
		_, err := netip.ParseAddr(name)
		return err == nil
	}
	return len(validation.IsDNS1123Subdomain(strings.ToLower(name))) == 0
}

func hasAnyPrefix(text string, prefixes ...string) bool {
	for _, prefix := range prefixes {
		if strings.HasPrefix(text, prefix) {
			return true
		}
	}
	return false
}

// dropEmpty makes [] mean the default, for lists of which a choice of none is of no use.
func dropEmpty(lists ...*[]string) {
	for _, list := range lists {
		if len(*list) == 0 {
			*list = nil
		}
	}
}

// exactlyOne demands that one of the named fields is set.
func exactlyOne(at problem.Place, problems *problem.List, names []string, set ...bool) bool {
	var given []string
	for i, name := range names {
		if set[i] {
			given = append(given, name)
		}
	}
	if len(given) == 0 {
		problems.Errorf(at, "needs one of %s", strings.Join(names, ", "))
	} else if len(given) > 1 {
		advice := "keep one"
		if at.Field(given[0]).Position().File != at.Field(given[1]).Position().File {
			advice += ", by setting the other to null in the Overlay"
		}
		problems.Errorf(at, "has %s; %s", strings.Join(given, " and "), advice)
	}
	return len(given) == 1
}

// unique reports names that stand twice in one list.
type unique struct {
	what     string
	first    map[string]problem.Place
	problems *problem.List
}

func newUnique(what string, problems *problem.List) unique {
	return unique{what, map[string]problem.Place{}, problems}
}

func (u unique) add(name string, at problem.Place) {
	if first, repeated := u.first[name]; repeated && name != "" {
		u.problems.Errorf(at, "duplicate %s %s; the first is at %s", u.what, name, first)
		return
	}
	u.first[name] = at
}
