;; Guile's own optimising compiler, on modules of its library: persistent maps that die young.
(use-modules (system base compile) (rnrs bytevectors) (srfi srfi-1))

(define modules
  '("ice-9/q.scm" "ice-9/getopt-long.scm" "ice-9/pretty-print.scm" "ice-9/vlist.scm"
    "sxml/simple.scm"))

(define (code-size name)
  (call-with-input-file (%search-load-path name)
    (lambda (port)
      (bytevector-length (read-and-compile port #:to 'bytecode #:warning-level 0)))))

(define work (string->number (cadr (command-line))))

(for-each (lambda (name) (format #t "~a ~a\n" name (code-size name)))
          (take (apply circular-list modules)
                (inexact->exact (ceiling (* work (length modules))))))
