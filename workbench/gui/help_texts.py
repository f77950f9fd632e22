"""What the Help menu says."""

from workbench.core.version import __version__

KEYS = """\
Space: play or pause
Left, Right: one step
Home, End: the first or last step
[ and ]: the previous or next mark on the timeline
+ and -: zoom the timeline
I, O: begin or end a range, to loop or export
P: pin this, to see it beside another checkpoint or run
B: branch from this step
Up, Down: the next row of the episode table or the run list
Shift+Left, Shift+Right: an earlier or later checkpoint
Ctrl+1, Ctrl+2, …: the study's pages
Esc: back from a what-if to the saved episode
Ctrl+T: a note on this step

Point at a curve, a heat map or a frame to read its value. Click the track or the field to go there.
Shift+drag on the timeline selects a range. Right-click a run for what can be done with it.
Drag in a plot that has a cursor to move through the episode or through training.
Drag a ring to change a scenario, a dimension of z or a point of the filter.
Click a neuron, a point or a cell to select it. A plot's Collect button adds it to the figure tray.
Tick runs in the list to overlay their learning curves.
The wheel zooms, the middle button pans, and a double click shows everything.
Click a column's title in the episode table to sort by it.
Drag a panel by its title to move it.
Drop a run or a session on the window to open it, and any other file to import it."""

ABOUT = f"""\
workbench {__version__}

Object capture follows Goto, Matsumoto and Shibata, "Emergence of the prediction ability by \
reinforcement learning using a recurrent neural network".

CarRacing follows Yamachi, Kamaya, Kudoh and Hara, "Performance Evaluation of Agent Learning by \
Training Data Selection", which builds on Ha and Schmidhuber, "World Models"."""
