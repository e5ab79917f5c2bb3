// The Go form of workloads/interpreter.c.
package main

// A value is a *number, a *pair or nil.
type value any
type number struct{ integer int64 }
type pair struct{ first, rest value }

const (
	opPush = iota
	opNil
	opGet
	opSet
	opAdd
	opMul
	opMod
	opLess
	opCons
	opFirst
	opRest
	opJump
	opUnless
	opReturn
)

const varX, varI, varList, varSum, variables = 0, 1, 2, 3, 4

var script = []struct{ opcode, operand int32 }{
	{opNil, 0}, {opSet, varList}, {opPush, 0}, {opSet, varI},
	{opGet, varI}, {opPush, 32}, {opLess, 0}, {opUnless, 25},
	{opGet, varX}, {opPush, 75}, {opMul, 0}, {opGet, varI}, {opAdd, 0},
	{opPush, 65537}, {opMod, 0}, {opSet, varX},
	{opGet, varX}, {opGet, varList}, {opCons, 0}, {opSet, varList},
	{opGet, varI}, {opPush, 1}, {opAdd, 0}, {opSet, varI}, {opJump, 4},
	{opPush, 0}, {opSet, varSum}, {opGet, varList}, {opSet, varI},
	{opGet, varI}, {opUnless, 40},
	{opGet, varSum}, {opGet, varI}, {opFirst, 0}, {opAdd, 0}, {opSet, varSum},
	{opGet, varI}, {opRest, 0}, {opSet, varI}, {opJump, 29},
	{opGet, varSum}, {opGet, varList}, {opCons, 0}, {opReturn, 0},
}

func integerOf(v value) int64 {
	return v.(*number).integer
}

func isTrue(v value) bool {
	if n, ok := v.(*number); ok {
		return n.integer != 0
	}
	return v != nil
}

func reduce(frame []value, top int, result int64) int {
	frame[top-2] = &number{result}
	return top - 1
}

func execute(frame []value) value {
	for top, next := variables, int32(0); ; {
		now := script[next]
		next++
		switch now.opcode {
		case opPush:
			frame[top] = &number{int64(now.operand)}
			top++
		case opNil:
			frame[top] = nil
			top++
		case opGet:
			frame[top] = frame[now.operand]
			top++
		case opSet:
			top--
			frame[now.operand] = frame[top]
		case opAdd:
			top = reduce(frame, top, integerOf(frame[top-2])+integerOf(frame[top-1]))
		case opMul:
			top = reduce(frame, top, integerOf(frame[top-2])*integerOf(frame[top-1]))
		case opMod:
			top = reduce(frame, top, integerOf(frame[top-2])%integerOf(frame[top-1]))
		case opLess:
			var less int64
			if integerOf(frame[top-2]) < integerOf(frame[top-1]) {
				less = 1
			}
			top = reduce(frame, top, less)
		case opCons:
			top--
			frame[top-1] = &pair{frame[top-1], frame[top]}
		case opFirst:
			frame[top-1] = frame[top-1].(*pair).first
		case opRest:
			frame[top-1] = frame[top-1].(*pair).rest
		case opJump:
			next = now.operand
		case opUnless:
			if top--; !isTrue(frame[top]) {
				next = now.operand
			}
		case opReturn:
			return frame[top-1]
		}
	}
}

func callScript(t *thread, frame []value) value {
	frame[varX] = &number{int64(t.randomBelow(65537))}
	result := execute(frame)
	t.check(uint64(integerOf(result.(*pair).first)))
	return result
}

func runInterpreter(t *thread) {
	frame, table := make([]value, 16), make([]value, t.liveShare(16000))
	calls := t.workShare(250000)
	for i := range table {
		table[i] = callScript(t, frame)
	}
	t.startTiming()
	for i := 0; i < calls; i++ {
		if result := callScript(t, frame); i%16 == 0 {
			table[t.randomBelow(len(table))] = result
		}
		t.endStep()
	}
	t.stopTiming()
	for _, list := range table {
		for ; list != nil; list = list.(*pair).rest {
			t.check(uint64(integerOf(list.(*pair).first)))
		}
	}
}
