package outliers

import (
	"strings"
	"sync"
)

// groupCache has what was observed in the first few texts of each group. Peers mostly have
// the same packages, processors and the like to the byte, and those are then walked once.
type groupCache struct {
	mu      sync.RWMutex
	byGroup map[string][]cachedGroup
}

// textsPerGroup bounds what is kept of a group in which every host differs.
const textsPerGroup = 16

type cachedGroup struct {
	text  string
	blind *blindSpots
	seen  []run
}

func (c *groupCache) find(group, text string, blind *blindSpots) ([]run, bool) {
	c.mu.RLock()
	defer c.mu.RUnlock()
	for _, cached := range c.byGroup[group] {
		if cached.blind == blind && cached.text == text {
			return cached.seen, true
		}
	}
	return nil, false
}

func (c *groupCache) add(group string, found cachedGroup) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.byGroup == nil {
		c.byGroup = map[string][]cachedGroup{}
	}
	if len(c.byGroup[group]) < textsPerGroup {
		c.byGroup[group] = append(c.byGroup[group], cachedGroup{strings.Clone(found.text), found.blind, found.seen})
	}
}
