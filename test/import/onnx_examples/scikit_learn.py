"""Classifiers as skl2onnx writes them by default, with scikit-learn's own results. It needs those two packages."""

import warnings

import numpy as np
import onnxruntime
from onnx_harness import Examples, normal
from skl2onnx import to_onnx
from sklearn.compose import ColumnTransformer
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.linear_model import LogisticRegression, RidgeClassifier, SGDClassifier
from sklearn.multiclass import OneVsRestClassifier
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler, OneHotEncoder, StandardScaler
from sklearn.svm import SVC, LinearSVC

examples = Examples()
warnings.simplefilter("ignore")

x = normal(60, 3) * 2 + 1
x[:, 2] = np.arange(60) % 4
thirds = np.argsort(np.argsort(x[:, 0] - x[:, 1] + normal(60))) // 20
TARGETS = {"two numbers": np.int64([7, -3, 7])[thirds % 2], "three names": np.array(["low", "mid", "high"])[thirds]}


def add(name: str, make: object, gradient: bool = True, kinds: object = TARGETS, **options: object) -> None:
    for kind in kinds:
        y = TARGETS[kind]
        fitted = make().fit(x, y)
        model = to_onnx(fitted, x[:1], options=options or None)
        model.graph.name = "g"  # in place of a random one
        sample = x[:5]
        labels = fitted.predict(sample)
        scores = getattr(fitted, "predict_proba", None) or fitted.decision_function
        expected = np.float32(scores(sample)).reshape(len(sample), -1)
        if isinstance(fitted, SVC) and len(fitted.classes_) == 2:
            expected = np.hstack([expected, -expected])

        their_labels, theirs = onnxruntime.InferenceSession(model.SerializeToString()).run(None, {"X": sample})
        if isinstance(theirs, list):
            theirs = [[row[label] for label in fitted.classes_] for row in theirs]
        np.testing.assert_array_equal(their_labels, labels)
        np.testing.assert_allclose(theirs, expected, atol=1e-5)

        places = np.searchsorted(fitted.classes_, labels) if y.dtype.kind == "U" else labels
        examples.add_model(f"{name} of {kind}", model, [sample], expected=[places, expected], gradient=gradient)


def mixed() -> ColumnTransformer:
    return ColumnTransformer([("scaled", MinMaxScaler(), [0, 1]), ("coded", OneHotEncoder(), [2])])


add("logistic", LogisticRegression)
add("logistic without maps", LogisticRegression, zipmap=False)
add("scaled logistic", lambda: make_pipeline(StandardScaler(), LogisticRegression()))
add("mixed logistic", lambda: make_pipeline(mixed(), LogisticRegression()), gradient=False)
add("one against the rest", lambda: OneVsRestClassifier(LogisticRegression()))
add("support vectors", LinearSVC)
add("kernel machine", SVC)
add("linear machine", lambda: SVC(kernel="linear"))
add("ridge", RidgeClassifier)
# Of two classes, skl2onnx 1.20 writes a discriminant with other probabilities than scikit-learn's.
add("discriminant", LinearDiscriminantAnalysis, kinds=["three names"])
add("descent", lambda: SGDClassifier(loss="log_loss", alpha=0.1, random_state=0))
add(
    "perceptron",
    lambda: make_pipeline(StandardScaler(), MLPClassifier((4,), "tanh", random_state=0, solver="lbfgs", alpha=1)),
)
