;; A search index in a large hash table. Most of the heap is old, and each new document replaces an
;; old one and changes the postings of words all over the table.
(use-modules (srfi srfi-1) (srfi srfi-9))

(define work (string->number (cadr (command-line))))
(define (scaled count) (inexact->exact (ceiling (* work count))))
(define state (seed->random-state 1))

(define-record-type document
  (make-document number words)
  document?
  (number document-number)
  (words document-words))

(define documents (make-vector (scaled 30000) #f))
(define postings (make-hash-table))

(define (random-word)
  (string-append "w" (number->string (random (scaled 150000) state) 36)))

(define (random-text)
  (string-join (list-tabulate 12 (lambda (i) (random-word)))))

(define (change-postings! document change)
  (for-each (lambda (word) (hash-set! postings word (change (hash-ref postings word '()))))
            (document-words document)))

(define (add-document! number)
  (let* ((slot (modulo number (vector-length documents)))
         (old (vector-ref documents slot))
         (new (make-document number (string-split (random-text) #\space))))
    (when old
      (change-postings! old (lambda (found) (delq old found))))
    (change-postings! new (lambda (found) (cons new found)))
    (vector-set! documents slot new)))

(define (search words)
  (sort (append-map (lambda (word) (map document-number (hash-ref postings word '()))) words) <))

(do ((number 0 (+ number 1))
     (sum 0 (fold + sum (search (list (random-word) (random-word))))))
    ((= number (scaled 60000))
     (format #t "~a words, ~a\n" (hash-count (const #t) postings) sum))
  (add-document! number))
