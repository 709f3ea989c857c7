// Package suggest finds the name that a user probably meant.
package suggest

import (
	"iter"
	"strings"

	"github.com/agext/levenshtein"
)

// Closest returns the candidate nearest to word, or "" when none is a likely typo of it.
func Closest(word string, candidates iter.Seq[string]) string {
	word = strings.ToLower(word)
	best, bestDistance := "", min(2+len(word)/10, max(1, len(word)-1))
	for candidate := range candidates {
		if max(len(candidate)-len(word), len(word)-len(candidate)) > bestDistance {
			continue
		}
		distance := levenshtein.Distance(word, strings.ToLower(candidate), nil)
		if distance < bestDistance || distance == bestDistance && (best == "" || candidate < best) {
			best, bestDistance = candidate, distance
		}
	}
	return best
}

// Hint asks whether the closest candidate was meant. If there is none, it returns otherwise.
func Hint(word string, candidates iter.Seq[string], otherwise string) string {
	if meant := Closest(word, candidates); meant != "" {
		return "did you mean " + meant + "?"
	}
	return otherwise
}
