// A list of texts: a request's headers, or a record's fields.
record Texts(Texts next, byte[] text) {
    static Texts random(Worker worker, int count, int least, int spread, long seed) {
        Texts list = null;
        for (int i = 0; i < count; i++)
            list = new Texts(list, Worker.newBytes(least + worker.randomBelow(spread), seed + i));
        return list;
    }

    void check(Worker worker) {
        for (Texts list = this; list != null; list = list.next)
            worker.checkBytes(list.text);
    }
}
