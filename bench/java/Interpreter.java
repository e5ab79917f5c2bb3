// The Java form of workloads/interpreter.c. A value is a Box, a Pair or null.
final class Interpreter {
    private record Box(long integer) {}
    private record Pair(Object first, Object rest) {}

    private static final int PUSH = 0, NIL = 1, GET = 2, SET = 3, ADD = 4, MUL = 5, MOD = 6,
        LESS = 7, CONS = 8, FIRST = 9, REST = 10, JUMP = 11, UNLESS = 12, RETURN = 13;
    private static final int X = 0, I = 1, LIST = 2, SUM = 3, VARIABLES = 4;

    private static final int[] SCRIPT = {
        NIL, 0, SET, LIST, PUSH, 0, SET, I,
        GET, I, PUSH, 32, LESS, 0, UNLESS, 25,
        GET, X, PUSH, 75, MUL, 0, GET, I, ADD, 0, PUSH, 65537, MOD, 0, SET, X,
        GET, X, GET, LIST, CONS, 0, SET, LIST, GET, I, PUSH, 1, ADD, 0, SET, I, JUMP, 4,
        PUSH, 0, SET, SUM, GET, LIST, SET, I,
        GET, I, UNLESS, 40,
        GET, SUM, GET, I, FIRST, 0, ADD, 0, SET, SUM, GET, I, REST, 0, SET, I, JUMP, 29,
        GET, SUM, GET, LIST, CONS, 0, RETURN, 0,
    };

    private static long integerOf(Object value) {
        return ((Box) value).integer;
    }

    private static boolean isTrue(Object value) {
        return value instanceof Box box ? box.integer != 0 : value != null;
    }

    private static int reduce(Object[] frame, int top, long result) {
        frame[top - 2] = new Box(result);
        return top - 1;
    }

    private static Object execute(Object[] frame) {
        for (int top = VARIABLES, next = 0;;) {
            int opcode = SCRIPT[next++], operand = SCRIPT[next++];
            switch (opcode) {
                case PUSH -> frame[top++] = new Box(operand);
                case NIL -> frame[top++] = null;
                case GET -> frame[top++] = frame[operand];
                case SET -> frame[operand] = frame[--top];
                case ADD -> top = reduce(frame, top, integerOf(frame[top - 2]) + integerOf(frame[top - 1]));
                case MUL -> top = reduce(frame, top, integerOf(frame[top - 2]) * integerOf(frame[top - 1]));
                case MOD -> top = reduce(frame, top, integerOf(frame[top - 2]) % integerOf(frame[top - 1]));
                case LESS -> top = reduce(frame, top, integerOf(frame[top - 2]) < integerOf(frame[top - 1]) ? 1 : 0);
                case CONS -> frame[--top - 1] = new Pair(frame[top - 1], frame[top]);
                case FIRST -> frame[top - 1] = ((Pair) frame[top - 1]).first;
                case REST -> frame[top - 1] = ((Pair) frame[top - 1]).rest;
                case JUMP -> next = 2 * operand;
                case UNLESS -> next = isTrue(frame[--top]) ? next : 2 * operand;
                default -> {
                    return frame[top - 1];
                }
            }
        }
    }

    private static Pair callScript(Worker worker, Object[] frame) {
        frame[X] = new Box(worker.randomBelow(65537));
        Pair result = (Pair) execute(frame);
        worker.check(integerOf(result.first));
        return result;
    }

    static void run(Worker worker) {
        Object[] frame = new Object[16];
        Pair[] table = new Pair[worker.liveShare(16000)];
        int calls = worker.workShare(250000);
        for (int i = 0; i < table.length; i++)
            table[i] = callScript(worker, frame);
        worker.startTiming();
        for (int i = 0; i < calls; i++) {
            Pair result = callScript(worker, frame);
            if (i % 16 == 0)
                table[worker.randomBelow(table.length)] = result;
            worker.endStep();
        }
        worker.stopTiming();
        for (Pair list : table)
            for (; list != null; list = (Pair) list.rest)
                worker.check(integerOf(list.first));
    }
}
