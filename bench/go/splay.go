// The Go form of workloads/splay.c.
package main

import "math"

type record struct {
	child  [2]*record
	fields *texts
	key    uint64
}

func (r *record) wayTo(key uint64) int {
	if key > r.key {
		return 1
	}
	return 0
}

func splay(root *record, key uint64) *record {
	var sides record
	last := [2]*record{&sides, &sides}
	for key != root.key {
		way := root.wayTo(key)
		next := root.child[way]
		if next != nil && key != next.key && next.wayTo(key) == way {
			root.child[way] = next.child[1-way]
			next.child[1-way] = root
			root = next
			next = root.child[way]
		}
		if next == nil {
			break
		}
		last[way].child[way] = root
		last[way] = root
		root = next
	}
	for way := range last {
		last[way].child[way] = root.child[1-way]
		root.child[1-way] = sides.child[way]
	}
	return root
}

func insertNew(t *thread, root *record) *record {
	fresh := &record{key: t.randomBits()}
	fresh.fields = newTexts(t, 8, 16, 96, fresh.key)
	if root != nil {
		root = splay(root, fresh.key)
		way := root.wayTo(fresh.key)
		fresh.child[way], fresh.child[1-way] = root.child[way], root
		root.child[way] = nil
	}
	return fresh
}

func removeNear(t *thread, root *record, key uint64) *record {
	removed := splay(root, key)
	rest := removed.child[1]
	if removed.child[0] != nil {
		rest = splay(removed.child[0], math.MaxUint64)
		rest.child[1] = removed.child[1]
	}
	t.check(removed.key)
	removed.fields.check(t)
	return rest
}

func runSplay(t *thread) {
	var root *record
	records, updates := t.liveShare(100000), t.workShare(400000)
	for i := 0; i < records; i++ {
		root = insertNew(t, root)
	}
	t.startTiming()
	for i := 0; i < updates; i++ {
		root = insertNew(t, root)
		root = removeNear(t, root, t.randomBits())
		t.endOperation(i, 2)
	}
	t.stopTiming()
	for root != nil {
		root = removeNear(t, root, 0)
	}
}
