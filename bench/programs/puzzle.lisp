;;; A breadth-first search of a sliding puzzle. The table of positions only grows, while most
;;; candidate moves are garbage at once.

(defstruct position-reached board previous (moves 0))

(defun slide (board from to)
  (let ((next (copy-list board)))
    (rotatef (nth from next) (nth to next))
    next))

(defun neighbours (board)
  (let ((hole (position 0 board)))
    (mapcar (lambda (to) (slide board hole to))
            (append (and (>= hole 4) (list (- hole 4)))
                    (and (< hole 8) (list (+ hole 4)))
                    (and (> (mod hole 4) 0) (list (1- hole)))
                    (and (< (mod hole 4) 3) (list (1+ hole)))))))

(defun board-key (board)
  (let ((key 0))
    (dolist (tile board key)
      (setf key (+ (* key 12) tile)))))

(defun expand (from seen)
  (loop for board in (neighbours (position-reached-board from))
        for key = (board-key board)
        unless (gethash key seen)
          collect (setf (gethash key seen)
                        (make-position-reached :board board :previous from
                                               :moves (1+ (position-reached-moves from))))))

(defun main (work)
  (let* ((seen (make-hash-table))
         (frontier (list (make-position-reached :board (loop for tile below 12 collect tile)))))
    (loop while (< (hash-table-count seen) (* work 300000))
          do (setf frontier (mapcan (lambda (from) (expand from seen)) frontier))
             (format t "~A moves: ~A~%" (position-reached-moves (first frontier))
                     (length frontier)))))
