# Two Identities feed the branches of an If, which hold one more each.
(nndb) load cases/if-captures.onnx
if-captures.onnx: ONNX opset 17, 5 nodes, 2 parameters
(nndb) step
error: nothing is paused; start with `run --step` or `pass --step NAME`
(nndb) pass --step eliminate-identity
paused in eliminate-identity, before rewrite 1 of 2 at @0 Identity
(nndb) where
paused in eliminate-identity, before rewrite 1 of 2 at @0 Identity
  command   pass eliminate-identity
  node      a = Identity(one)
  next      an Identity changes nothing
(nndb) step
rewrite 1, eliminate-identity: an Identity changes nothing
- @0  a = Identity(one)
- @4  t = Identity(a)
+ @4  t = Identity(one)
paused in eliminate-identity, before rewrite 2 of 2 at @1 Identity
(nndb) nodes
@1  Identity    b  float32[1] = [0]
@2  If          y  float32[1]
@3    Identity  e  float32[1] = [0]
@4    Identity  t  float32[1] = [1]
(nndb) remove b
error: eliminate-identity is paused; `continue` or `abort` first
(nndb) undo
+ @0  a = Identity(one)
- @4  t = Identity(one)
+ @4  t = Identity(a)
paused in eliminate-identity, before rewrite 1 of 2 at @0 Identity
(nndb) abort
aborted; 0 rewrites undone
# A breakpoint also stops a pass that was not asked to step.
(nndb) break b
breakpoint 1  before a run or a rewrite of b
(nndb) pass eliminate-identity
breakpoint 1: paused in eliminate-identity, before rewrite 2 of 2 at @1 Identity
(nndb) break
breakpoint 1  before a run or a rewrite of b  hit 1 time
(nndb) continue
eliminate-identity: 2 rewrites, 5 -> 3 nodes
(nndb) history b
1.2  removed  @1 Identity  eliminate-identity: an Identity changes nothing
(nndb) undo --rewrites
undid rewrite 2 of pass eliminate-identity: an Identity changes nothing
(nndb) diff
- @0  a = Identity(one)
- @4  t = Identity(a)
+ @4  t = Identity(one)
0 added, 1 removed, 1 changed
(nndb) undo 2
error: cannot undo 2: only 1 can be undone
(nndb) undo
undid pass eliminate-identity
(nndb) diff
no differences
