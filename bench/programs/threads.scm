;; Two threads differentiate and simplify formulas, each keeping its most recent results.
(use-modules (ice-9 match) (ice-9 threads))

(define work (string->number (cadr (command-line))))

(define (sum a b)
  (cond ((eqv? a 0) b) ((eqv? b 0) a) ((and (number? a) (number? b)) (+ a b)) (else `(+ ,a ,b))))

(define (product a b)
  (cond ((or (eqv? a 0) (eqv? b 0)) 0) ((eqv? a 1) b) ((eqv? b 1) a) (else `(* ,a ,b))))

(define derive
  (match-lambda
    ('x 1)
    (('+ a b) `(+ ,(derive a) ,(derive b)))
    (('* a b) `(+ (* ,(derive a) ,b) (* ,a ,(derive b))))
    (('sin a) `(* (cos ,a) ,(derive a)))
    (('cos a) `(* (* -1 (sin ,a)) ,(derive a)))
    (_ 0)))

(define simplify
  (match-lambda
    (('+ a b) (sum (simplify a) (simplify b)))
    (('* a b) (product (simplify a) (simplify b)))
    ((function a) (list function (simplify a)))
    (atom atom)))

(define (random-formula depth state)
  (define (part) (random-formula (- depth 1) state))
  (case (if (zero? depth) (+ 4 (random 2 state)) (random 4 state))
    ((0) (let* ((a (part)) (b (part))) `(+ ,a ,b)))
    ((1 2) (let* ((a (part)) (b (part))) `(* ,a ,b)))
    ((3) `(sin ,(part)))
    ((4) 'x)
    (else (random 5 state))))

(define (size formula)
  (if (pair? formula) (+ (size (car formula)) (size (cdr formula))) 1))

(define (solve seed)
  (let ((state (seed->random-state seed)) (recent (make-vector 500 #f)))
    (let next ((count 0) (total 0))
      (if (>= count (* work 50000))
          total
          (let ((result (simplify (derive (simplify (derive (random-formula 5 state)))))))
            (vector-set! recent (modulo count 500) result)
            (next (+ count 1) (+ total (size result))))))))

(format #t "~a\n" (map join-thread (map (lambda (seed) (begin-thread (solve seed))) '(1 2))))
