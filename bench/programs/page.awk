# Writes a long report with nested tables, lists and links, for w3m to lay out.
function words(count,    text) {
    for (text = ""; count > 0; count--) {
        seed = (seed * 75 + 74) % 65537
        text = text substr("collectorsweepsmarkedheapsnightly", 1 + seed % 23, 2 + seed % 9) " "
    }
    return text
}

function table(depth,    row) {
    print "<table border=1><tr><th>" words(1) "<th>" words(2) "<th>" words(1)
    for (row = 0; row < 3; row++) {
        print "<tr><td><a href='#s" seed "'>" words(2) "</a><td><b>" words(3) "</b>" words(6) "<td>"
        if (depth > 0 && row == 1)
            table(depth - 1)
        else
            print seed " &amp; " words(2)
    }
    print "</table>"
}

BEGIN {
    print "<html><body>"
    for (section = 0; section < work * 2400; section++) {
        print "<h2 id=s" section ">" words(4) "</h2><p>" words(80) "<ul><li>" words(9) "<li>" words(20) "</ul>"
        table(1)
    }
}
