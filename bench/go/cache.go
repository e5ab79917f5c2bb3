// The Go form of workloads/cache.c.
package main

type entry struct {
	next  *entry
	value []byte
	key   int
}

type cache []*entry

// A list of texts: a request's headers, or a record's fields.
type texts struct {
	next *texts
	text []byte
}

type request struct {
	headers *texts
	key     int
	writes  bool
}

type response struct {
	request *request
	body    []byte
}

func newTexts(t *thread, count, least, spread int, seed uint64) (list *texts) {
	for i := 0; i < count; i++ {
		list = &texts{list, newBytes(least+t.randomBelow(spread), seed+uint64(i))}
	}
	return list
}

func (list *texts) check(t *thread) {
	for ; list != nil; list = list.next {
		t.checkBytes(list.text)
	}
}

func (c cache) find(key int) **entry {
	link := &c[(uint64(key)*0x9e3779b97f4a7c15>>32)*uint64(len(c))>>32]
	for *link != nil && (*link).key != key {
		link = &(*link).next
	}
	return link
}

func (c cache) put(t *thread, key int) {
	link, size := c.find(key), 32+t.randomBelow(448)
	fresh := &entry{nil, newBytes(size, t.randomBits()), key}
	if *link != nil {
		fresh.next = (*link).next
	}
	*link = fresh
}

func receive(t *thread, keys int) *request {
	key, writes := t.randomBelow(keys), t.randomBelow(5) == 0
	return &request{newTexts(t, 4, 8, 56, uint64(key)), key, writes}
}

func (c cache) respond(r *request) *response {
	return &response{r, clone((*c.find(r.key)).value)}
}

func (c cache) serve(t *thread) {
	r := receive(t, len(c))
	if r.writes {
		c.put(t, r.key)
	}
	answer := c.respond(r)
	answer.request.headers.check(t)
	t.checkBytes(answer.body)
}

func runCache(t *thread) {
	c, requests := make(cache, t.liveShare(300000)), t.workShare(2400000)
	for key := range c {
		c.put(t, key)
	}
	t.startTiming()
	for i := 0; i < requests; i++ {
		c.serve(t)
		t.endOperation(i, 8)
	}
	t.stopTiming()
	for _, e := range c {
		for ; e != nil; e = e.next {
			t.checkBytes(e.value)
		}
	}
}
