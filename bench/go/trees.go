// The Go form of workloads/trees.c.
package main

const minHeight, maxHeight, stepNodes = 5, 17, 511

type node struct{ left, right *node }

func build(nodes int) *node {
	if nodes == 0 {
		return nil
	}
	return &node{build(nodes / 2), build((nodes - 1) / 2)}
}

func (n *node) count() uint64 {
	if n == nil {
		return 0
	}
	return 1 + n.left.count() + n.right.count()
}

func buildInSteps(t *thread, nodes int) *node {
	if nodes <= stepNodes {
		tree := build(nodes)
		t.endStep()
		return tree
	}
	return &node{buildInSteps(t, nodes/2), buildInSteps(t, (nodes-1)/2)}
}

func (n *node) countInSteps(t *thread, nodes int) uint64 {
	if nodes <= stepNodes {
		found := n.count()
		t.endStep()
		return found
	}
	return 1 + n.left.countInSteps(t, nodes/2) + n.right.countInSteps(t, (nodes-1)/2)
}

func churn(t *thread, height int) {
	nodes := 1<<height - 1
	for i := 0; i < 1<<(maxHeight-height); i++ {
		if nodes >= stepNodes {
			t.check(buildInSteps(t, nodes).countInSteps(t, nodes))
		} else {
			t.check(build(nodes).count())
			t.endOperation(i, (stepNodes+1)>>height)
		}
	}
}

func runTrees(t *thread) {
	longLived, rounds := build(t.liveShare(4000000)), t.workShare(192)
	t.startTiming()
	for round := 0; round < rounds; round++ {
		for height := minHeight; height <= maxHeight; height += 2 {
			churn(t, height)
		}
	}
	t.stopTiming()
	t.check(longLived.count())
}
