# Draws the three plots from the files that runner/plots.c writes, a panel for each number of threads.
panels = words(threads)
shown = words(present)
peer(i) = int(word(present, i))
name(i) = word(titles, peer(i))
colour(i) = word("#d55e00 #8c510a #e69f00 #f0e442 #0072b2 #999999 #444444 #56b4e9 #009e73 #cc79a7", peer(i))
panel_title(p) = word(threads, p) . (word(threads, p) eq "1" ? " thread" : " threads")

set terminal pngcairo size 620 * panels, 480 font "sans,11" noenhanced
set border 3
set tics nomirror
set grid ytics linecolor "#dddddd" linetype 1
set key below horizontal maxcolumns 4 samplen 2 reverse Left height 1

set output "throughput.png"
set multiplot layout 1, panels title "Throughput (higher is better)"
set style fill solid noborder
set style histogram clustered gap 2
set ylabel "speed, where " . baseline . " is 1"
set yrange [0:*]
set xtics scale 0
set offsets -0.4, -0.4, 0, 0
do for [p = 1:panels] {
    set title panel_title(p)
    plot for [i = 1:shown] "throughput.dat" index p - 1 using (column(peer(i) + 1)):xtic(1) \
        with histograms linecolor rgb colour(i) title name(i)
}
unset multiplot
unset offsets

set output "delays.png"
set multiplot layout 1, panels title "Delays that the program sees (lower is better)"
set logscale y
set xrange [0.2:4.6]
set xlabel "percentile, weighted by time"
set ylabel "length of a step, geometric mean"
set xtics scale 1 ("50" 0.30103, "90" 1, "99" 2, "99.9" 3, "99.99" 4, "max" 4.5)
set ytics ("1 µs" 1, "10 µs" 10, "100 µs" 100, "1 ms" 1e3, "10 ms" 1e4, "100 ms" 1e5, "1 s" 1e6)
set yrange [0.5:2e5]
do for [p = 1:panels] {
    set title panel_title(p)
    plot for [i = 1:shown] "delays.dat" index p - 1 using 1:(column(peer(i) + 1)) \
        with linespoints linewidth 2 pointtype 7 pointsize 0.7 linecolor rgb colour(i) title name(i)
}
unset multiplot

set output "memory.png"
set multiplot layout 1, panels title "Time against memory (lower left is better)"
unset logscale
set xtics autofreq
set ytics autofreq
set xrange [0:*]
set yrange [0:*]
set offsets 0, graph 0.1, graph 0.1, 0
set xlabel "peak resident MiB, geometric mean"
set ylabel "wall seconds, geometric mean"
do for [p = 1:panels] {
    curves = has_tradeoff && word(threads, p) eq "1" ? shown : 0
    set title panel_title(p) . (curves ? " (lines: other heap sizes)" : "")
    plot for [i = 1:shown] "memory.dat" index p - 1 using (column(peer(i))):(column(peer(i) + peers)) \
            with points pointtype 7 pointsize 2 linecolor rgb colour(i) title name(i), \
        for [i = 1:curves] "tradeoff.dat" using (column(peer(i))):(column(peer(i) + peers)) \
            with linespoints pointtype 6 linecolor rgb colour(i) notitle
}
unset multiplot
