package adapter

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"sort"
)

// A lender hands out one object for each version, as an informer does, and notices changes to it.
type lender[T any] struct {
	loans []loan[T]
	// err is kept for State, the one call whose errors the harness heeds.
	err error
}

type loan[T any] struct {
	identity
	lent, copy *T
}

type identity struct {
	Metadata struct{ Name, UID, ResourceVersion string }
}

type modification struct {
	Name  string `json:"name"`
	Field string `json:"field"`
}

func (l *lender[T]) lend(raw json.RawMessage) *T {
	next := loan[T]{lent: new(T), copy: new(T)}
	err := json.Unmarshal(raw, &next.identity)
	for _, earlier := range l.loans {
		if earlier.identity == next.identity {
			return earlier.lent
		}
	}
	if err = errors.Join(err, json.Unmarshal(raw, next.lent)); err != nil {
		l.err = fmt.Errorf("cannot decode %s: %w", next.Metadata.Name, err)
	}
	_ = json.Unmarshal(raw, next.copy)
	l.loans = append(l.loans, next)
	return next.lent
}

func (l *lender[T]) modified() []modification {
	found := []modification{}
	for _, each := range l.loans {
		if reflect.DeepEqual(each.lent, each.copy) {
			continue
		}
		// The JSON decides: merely printing a resource.Quantity changes a private field of it.
		before, _ := json.Marshal(each.copy)
		after, _ := json.Marshal(each.lent)
		if !bytes.Equal(before, after) {
			found = append(found, modification{each.Metadata.Name, difference(before, after)})
		}
	}
	return found
}

// difference returns the path to the first field that differs.
func difference(before, after json.RawMessage) string {
	var was, is map[string]json.RawMessage
	if json.Unmarshal(before, &was) != nil || json.Unmarshal(after, &is) != nil {
		return ""
	}
	var keys []string
	for _, fields := range []map[string]json.RawMessage{was, is} {
		for key := range fields {
			if !bytes.Equal(was[key], is[key]) {
				keys = append(keys, key)
			}
		}
	}
	if len(keys) == 0 {
		return ""
	}
	sort.Strings(keys)
	if rest := difference(was[keys[0]], is[keys[0]]); rest != "" {
		return keys[0] + "." + rest
	}
	return keys[0]
}
