from .network_graph import network as network
from .sequence_states import states as states
from .theory_charts import bias_variance as bias_variance
from .theory_charts import learning_curve as learning_curve
from .theory_charts import version_space as version_space
from .tree_charts import boundary as boundary
from .tree_charts import tree as tree
