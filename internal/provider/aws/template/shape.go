package template

import (
	"fmt"
	"strings"

	"slipway/internal/config/spec"
	"slipway/internal/node/revision"
)

// The keys of a shape that are read from the instance itself. The others are kept in its tags.
const (
	ImageShape  = "the image"
	TypeShape   = "instance types"
	SubnetShape = "subnets"
)

// ShapePrefix comes before a key of the shape in an instance's tags.
const ShapePrefix = "slipway/shape/"

// Shape returns what a pool's machine fields leave in an instance's tags.
func Shape(pool spec.Pool) map[string]string {
	gib, kind := pool.Disk()
	shape := map[string]string{"the disk": fmt.Sprint(gib, " GiB ", kind)}
	if pool.Spot {
		shape["spot"] = "true"
	}
	// A member's groups belong to its interface, and change in place.
	if len(pool.SecurityGroupIDs) > 0 && pool.Name != revision.ControlPlanePool {
		shape["security groups"] = revision.Hash(sortedSet(pool.SecurityGroupIDs))
	}
	return shape
}

func shapeTags(shapes ...map[string]string) map[string]string {
	tags := map[string]string{}
	for _, shape := range shapes {
		for key, value := range shape {
			if key != ImageShape && key != TypeShape && key != SubnetShape {
				tags[ShapePrefix+key] = value
			}
		}
	}
	return tags
}

// ShapeOf reads what shapeTags wrote.
func ShapeOf(tags map[string]string) map[string]string {
	shape := map[string]string{}
	for name, value := range tags {
		if key, ok := strings.CutPrefix(name, ShapePrefix); ok {
			shape[key] = value
		}
	}
	return shape
}
