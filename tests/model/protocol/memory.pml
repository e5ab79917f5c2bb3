/* A thread's loads and stores. With -DBUFFERS its paint and its store each wait in a buffer, and
 * reach memory in either order, which is weaker than both x86-64 and a release store. */

#ifdef BUFFERS
typedef Buffer {
    byte painted, colour;
    byte stored, value
}
Buffer buffer[3];

#define COLOUR(t, o) (o && buffer[t].painted == o -> buffer[t].colour : colour[o])
#define SLOT(t, at) (buffer[t].stored == at -> buffer[t].value : slot[at])
#define BUFFERED (SET_OF(buffer[0].value) | SET_OF(buffer[1].value))

inline commit_paint(t)
{
    IF(buffer[t].painted)
        assert(colour[buffer[t].painted] != FREE);
        colour[buffer[t].painted] = buffer[t].colour;
        buffer[t].painted = 0;
        buffer[t].colour = 0
    fi
}

inline commit_store(t)
{
    IF(buffer[t].stored)
        slot[buffer[t].stored] = buffer[t].value;
        buffer[t].stored = 0;
        buffer[t].value = 0
    fi
}

inline fence(t)
{
    commit_paint(t);
    commit_store(t)
}

inline paint(t, object, with)
{
    commit_paint(t);
    buffer[t].painted = object;
    buffer[t].colour = with
}

inline write(t, at, pointer)
{
    commit_store(t);
    buffer[t].stored = at;
    buffer[t].value = pointer
}

active proctype memory()
{
end:
    do
    :: d_step { buffer[0].painted -> commit_paint(0) }
    :: d_step { buffer[1].painted -> commit_paint(1) }
    :: d_step { buffer[0].stored -> commit_store(0) }
    :: d_step { buffer[1].stored -> commit_store(1) }
    od
}

#else
#define COLOUR(t, object) colour[object]
#define SLOT(t, at) slot[at]
#define BUFFERED 0
#define fence(t) skip

inline paint(t, object, with)
{
    assert(colour[object] != FREE);
    colour[object] = with
}

inline write(t, at, pointer)
{
    slot[at] = pointer
}
#endif
