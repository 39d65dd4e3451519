<library path=".">
  <class name="ModelPlugin" type="qual_learner.ros.viewing.rqt_plugin.ModelPlugin" base_class_type="rqt_gui_py::Plugin">
    <description>What a robot has learned: rules, landmarks, strata, tree and envisionment, live or from a file.</description>
    <qtgui>
      <group>
        <label>Robot Tools</label>
        <icon type="theme">folder</icon>
      </group>
      <label>Qualitative Model</label>
      <icon type="theme">applications-science</icon>
      <statustip>See what qual_learner has learned, and arm or stop its robot.</statustip>
    </qtgui>
  </class>
</library>
