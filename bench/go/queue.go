// The Go form of workloads/queue.c.
package main

type message struct {
	payload []byte
	id      uint64
}

func newMessage(t *thread, id int) *message {
	return &message{newBytes(16+t.randomBelow(224), uint64(id)), uint64(id)}
}

func (m *message) deliver(t *thread) {
	t.check(m.id)
	t.checkBytes(m.payload)
}

func runQueue(t *thread) {
	ring, messages := make([]*message, t.liveShare(500000)), t.workShare(10000000)
	for i := range ring {
		ring[i] = newMessage(t, i)
	}
	t.startTiming()
	for i, oldest := 0, 0; i < messages; i++ {
		ring[oldest].deliver(t)
		ring[oldest] = newMessage(t, len(ring)+i)
		if oldest++; oldest == len(ring) {
			oldest = 0
		}
		t.endOperation(i, 32)
	}
	t.stopTiming()
	for _, m := range ring {
		m.deliver(t)
	}
}
