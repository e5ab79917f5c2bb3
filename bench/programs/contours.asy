// Asymptote traces the contours of a field and measures them: boxed numbers, arrays and paths in an
// interpreter that is written in C++.
import contour;

real work = 1;
usersetting(); // runs the option -u

for (int frame = 0; frame < work * 4; ++frame) {
    real field(real x, real y) { return sin(x + frame) * cos(1.3 * y) + 0.3 * sin(x * y / 4); }
    int curves = 0, nodes = 0;
    for (guide[] level : contour(field, (0, 0), (12, 12), uniform(-1, 1, 8), 70, operator ..))
        for (path curve : level) {
            ++curves;
            nodes += size(curve);
        }
    write(curves, nodes);
}
