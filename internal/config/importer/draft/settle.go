package draft

import (
	"regexp"
	"strings"
)

var (
	faultPattern = regexp.MustCompile(`^<stdin>:\d+:\d+: (.*)`)
	otherPlace   = regexp.MustCompile(`( at)? <stdin>:\d+:\d+`)
	// essential values stay even if refused: without one the spec would mean another cluster, or a more open one.
	essential = regexp.MustCompile(`^(metadata.*|spec|spec\.state|spec\.registry|spec\.provider(\.\w+(\.(region|network|network\.(topology|vpcID|subnetIDs.*|apiAccess.*)))?)?` +
		`|spec\.pools|spec\.(controlPlane|pools\[\d+\])(\.(name|count|min|max|subnetIDs.*|karpenter))?)$`)
)

// settle runs validate's own checks, and takes out what they refuse with their
// message as the reason. So no reader repeats a rule of the spec.
func (d *Draft) settle(check Check) error {
	for {
		d.root.tidy()
		d.complete()
		d.root.tidy()
		text, err := write(d.root)
		if err != nil {
			return err
		}
		if err = check(text); err == nil {
			return nil
		}
		faults, dropped := d.locate(err), false
		for _, fault := range faults {
			if entry := fault.entry(); fault.canDrop(entry) {
				entry.drop(fault.message)
				dropped = true
			}
		}
		if !dropped {
			for _, fault := range faults {
				fault.Todo("validate refuses this: " + fault.message)
			}
			return nil
		}
	}
}

type fault struct {
	*spot
	message string
	// isExact is false if the fault is in a field below, which is not there.
	isExact bool
}

func (f fault) canDrop(entry *spot) bool {
	return entry.parent != nil && (f.isExact || entry.key == "") && !essential.MatchString(entry.path) && len(entry.origins()) > 0
}

// locate finds, for each line of an error, the innermost value that it is about.
func (d *Draft) locate(err error) []fault {
	spots := map[string]*spot{}
	for _, s := range d.root.spots() {
		spots[s.path] = s
	}
	var faults []fault
	for line := range strings.SplitSeq(err.Error(), "\n") {
		if match := faultPattern.FindStringSubmatch(line); match != nil {
			line = match[1]
		}
		end := len(line)
		for end > 0 && spots[line[:end]] == nil {
			end = max(strings.LastIndexAny(line[:end], ".[:"), 0)
		}
		message := otherPlace.ReplaceAllString(strings.TrimLeft(line[end:], ".: "), "")
		faults = append(faults, fault{spots[line[:end]], message, strings.HasPrefix(line[end:], ":")})
	}
	return faults
}
