;;; Exact arithmetic and its printing: bignums, ratios and strings, few of which hold pointers.

(defun bernoulli-numbers (count)
  "By the Akiyama-Tanigawa triangle."
  (let ((row (make-array count)))
    (loop for m below count
          do (setf (aref row m) (/ (1+ m)))
             (loop for j from m above 0
                   do (setf (aref row (1- j)) (* j (- (aref row (1- j)) (aref row j)))))
          collect (aref row 0))))

(defun partition-numbers (count)
  (let ((ways (make-array (1+ count) :initial-element 0)))
    (setf (aref ways 0) 1)
    (loop for part from 1 to count
          do (loop for total from part to count
                   do (incf (aref ways total) (aref ways (- total part)))))
    (coerce ways 'list)))

(defun digest (numbers)
  (let ((text (format nil "~{~A~^, ~}" numbers)))
    (list (length text) (reduce (lambda (sum c) (mod (+ (* sum 31) (char-code c)) 1000003)) text
                                :initial-value 0))))

(defun main (work)
  (format t "~A~%" (digest (bernoulli-numbers (ceiling (* 580 (sqrt work))))))
  (format t "~A~%" (digest (partition-numbers (ceiling (* 4500 (sqrt work)))))))
