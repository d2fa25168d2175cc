package template

import (
	"fmt"
	"strings"

	"slipway/internal/config/spec"
	"slipway/internal/node/revision"
	"slipway/internal/node/shape"
)

// ShapePrefix comes before a key of the shape in an instance's tags.
const ShapePrefix = "slipway/shape/"

// Shape returns what a pool's machine fields leave in an instance's tags.
func Shape(pool spec.Pool) map[string]string {
	gib, kind := pool.Disk()
	values := map[string]string{shape.Disk: fmt.Sprint(gib, " GiB ", kind)}
	// Each of these is left out while it is not named, as instances made by 0.1 have none.
	if pool.DiskIOPS != nil {
		values[shape.Disk] += fmt.Sprint(" ", *pool.DiskIOPS, " IOPS")
	}
	if pool.DiskThroughput != nil {
		values[shape.Disk] += fmt.Sprint(" ", *pool.DiskThroughput, " MiB/s")
	}
	if pool.KMSKey != "" {
		values[shape.Disk] += " key " + revision.Hash(pool.KMSKey)
	}
	if pool.Hops() != 1 {
		values[shape.MetadataHops] = fmt.Sprint(pool.Hops())
	}
	if pool.InstanceProfile != "" {
		values[shape.InstanceProfile] = revision.Hash(pool.InstanceProfile)
	}
	if pool.Spot {
		values[shape.Spot] = "true"
	}
	// A member's groups belong to its interface, and change in place.
	if len(pool.SecurityGroupIDs) > 0 && pool.Name != revision.ControlPlanePool {
		values[shape.SecurityGroups] = revision.Hash(sortedSet(pool.SecurityGroupIDs))
	}
	return values
}

// shapeTags leaves out what is read from the instance itself.
func shapeTags(shapes ...map[string]string) map[string]string {
	tags := map[string]string{}
	for _, values := range shapes {
		for key, value := range values {
			if key != shape.Image && key != shape.InstanceType && key != shape.Subnet {
				tags[ShapePrefix+key] = value
			}
		}
	}
	return tags
}

// ShapeOf reads what shapeTags wrote.
func ShapeOf(tags map[string]string) map[string]string {
	values := map[string]string{}
	for name, value := range tags {
		if key, ok := strings.CutPrefix(name, ShapePrefix); ok {
			values[key] = value
		}
	}
	return values
}
