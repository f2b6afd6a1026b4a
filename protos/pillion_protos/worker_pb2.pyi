from google.protobuf.internal import containers as _containers
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from collections.abc import Iterable as _Iterable, Mapping as _Mapping
from typing import ClassVar as _ClassVar, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class AnalyzeRequest(_message.Message):
    __slots__ = ("task", "chunk")
    TASK_FIELD_NUMBER: _ClassVar[int]
    CHUNK_FIELD_NUMBER: _ClassVar[int]
    task: Task
    chunk: bytes
    def __init__(self, task: _Optional[_Union[Task, _Mapping]] = ..., chunk: _Optional[bytes] = ...) -> None: ...

class AnalyzeResponse(_message.Message):
    __slots__ = ("answer", "chunk")
    ANSWER_FIELD_NUMBER: _ClassVar[int]
    CHUNK_FIELD_NUMBER: _ClassVar[int]
    answer: Answer
    chunk: bytes
    def __init__(self, answer: _Optional[_Union[Answer, _Mapping]] = ..., chunk: _Optional[bytes] = ...) -> None: ...

class ArrayHeader(_message.Message):
    __slots__ = ("shape", "dtype")
    SHAPE_FIELD_NUMBER: _ClassVar[int]
    DTYPE_FIELD_NUMBER: _ClassVar[int]
    shape: _containers.RepeatedScalarFieldContainer[int]
    dtype: str
    def __init__(self, shape: _Optional[_Iterable[int]] = ..., dtype: _Optional[str] = ...) -> None: ...

class Task(_message.Message):
    __slots__ = ("analysis", "study_id", "image", "affine", "uncalibrated", "companions", "model", "min_score", "color", "site_models")
    ANALYSIS_FIELD_NUMBER: _ClassVar[int]
    STUDY_ID_FIELD_NUMBER: _ClassVar[int]
    IMAGE_FIELD_NUMBER: _ClassVar[int]
    AFFINE_FIELD_NUMBER: _ClassVar[int]
    UNCALIBRATED_FIELD_NUMBER: _ClassVar[int]
    COMPANIONS_FIELD_NUMBER: _ClassVar[int]
    MODEL_FIELD_NUMBER: _ClassVar[int]
    MIN_SCORE_FIELD_NUMBER: _ClassVar[int]
    COLOR_FIELD_NUMBER: _ClassVar[int]
    SITE_MODELS_FIELD_NUMBER: _ClassVar[int]
    analysis: str
    study_id: str
    image: ArrayHeader
    affine: _containers.RepeatedScalarFieldContainer[float]
    uncalibrated: bool
    companions: _containers.RepeatedCompositeFieldContainer[Companion]
    model: str
    min_score: float
    color: bool
    site_models: _containers.RepeatedCompositeFieldContainer[SiteModel]
    def __init__(self, analysis: _Optional[str] = ..., study_id: _Optional[str] = ..., image: _Optional[_Union[ArrayHeader, _Mapping]] = ..., affine: _Optional[_Iterable[float]] = ..., uncalibrated: _Optional[bool] = ..., companions: _Optional[_Iterable[_Union[Companion, _Mapping]]] = ..., model: _Optional[str] = ..., min_score: _Optional[float] = ..., color: _Optional[bool] = ..., site_models: _Optional[_Iterable[_Union[SiteModel, _Mapping]]] = ...) -> None: ...

class SiteModel(_message.Message):
    __slots__ = ("kind", "archive")
    KIND_FIELD_NUMBER: _ClassVar[int]
    ARCHIVE_FIELD_NUMBER: _ClassVar[int]
    kind: str
    archive: ArrayHeader
    def __init__(self, kind: _Optional[str] = ..., archive: _Optional[_Union[ArrayHeader, _Mapping]] = ...) -> None: ...

class Companion(_message.Message):
    __slots__ = ("name", "image", "affine")
    NAME_FIELD_NUMBER: _ClassVar[int]
    IMAGE_FIELD_NUMBER: _ClassVar[int]
    AFFINE_FIELD_NUMBER: _ClassVar[int]
    name: str
    image: ArrayHeader
    affine: _containers.RepeatedScalarFieldContainer[float]
    def __init__(self, name: _Optional[str] = ..., image: _Optional[_Union[ArrayHeader, _Mapping]] = ..., affine: _Optional[_Iterable[float]] = ...) -> None: ...

class Answer(_message.Message):
    __slots__ = ("model", "segmentation", "declined")
    MODEL_FIELD_NUMBER: _ClassVar[int]
    SEGMENTATION_FIELD_NUMBER: _ClassVar[int]
    DECLINED_FIELD_NUMBER: _ClassVar[int]
    model: str
    segmentation: Segmentation
    declined: str
    def __init__(self, model: _Optional[str] = ..., segmentation: _Optional[_Union[Segmentation, _Mapping]] = ..., declined: _Optional[str] = ...) -> None: ...

class Segmentation(_message.Message):
    __slots__ = ("labels", "lesions", "quality", "doubt", "parts", "notes", "scores", "assessed", "likely", "heat", "drafts", "uncertainty", "table", "columns")
    class ScoresEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: float
        def __init__(self, key: _Optional[str] = ..., value: _Optional[float] = ...) -> None: ...
    LABELS_FIELD_NUMBER: _ClassVar[int]
    LESIONS_FIELD_NUMBER: _ClassVar[int]
    QUALITY_FIELD_NUMBER: _ClassVar[int]
    DOUBT_FIELD_NUMBER: _ClassVar[int]
    PARTS_FIELD_NUMBER: _ClassVar[int]
    NOTES_FIELD_NUMBER: _ClassVar[int]
    SCORES_FIELD_NUMBER: _ClassVar[int]
    ASSESSED_FIELD_NUMBER: _ClassVar[int]
    LIKELY_FIELD_NUMBER: _ClassVar[int]
    HEAT_FIELD_NUMBER: _ClassVar[int]
    DRAFTS_FIELD_NUMBER: _ClassVar[int]
    UNCERTAINTY_FIELD_NUMBER: _ClassVar[int]
    TABLE_FIELD_NUMBER: _ClassVar[int]
    COLUMNS_FIELD_NUMBER: _ClassVar[int]
    labels: ArrayHeader
    lesions: _containers.RepeatedCompositeFieldContainer[Lesion]
    quality: float
    doubt: str
    parts: ArrayHeader
    notes: _containers.RepeatedScalarFieldContainer[str]
    scores: _containers.ScalarMap[str, float]
    assessed: _containers.RepeatedScalarFieldContainer[str]
    likely: str
    heat: ArrayHeader
    drafts: _containers.RepeatedCompositeFieldContainer[Draft]
    uncertainty: ArrayHeader
    table: ArrayHeader
    columns: _containers.RepeatedScalarFieldContainer[str]
    def __init__(self, labels: _Optional[_Union[ArrayHeader, _Mapping]] = ..., lesions: _Optional[_Iterable[_Union[Lesion, _Mapping]]] = ..., quality: _Optional[float] = ..., doubt: _Optional[str] = ..., parts: _Optional[_Union[ArrayHeader, _Mapping]] = ..., notes: _Optional[_Iterable[str]] = ..., scores: _Optional[_Mapping[str, float]] = ..., assessed: _Optional[_Iterable[str]] = ..., likely: _Optional[str] = ..., heat: _Optional[_Union[ArrayHeader, _Mapping]] = ..., drafts: _Optional[_Iterable[_Union[Draft, _Mapping]]] = ..., uncertainty: _Optional[_Union[ArrayHeader, _Mapping]] = ..., table: _Optional[_Union[ArrayHeader, _Mapping]] = ..., columns: _Optional[_Iterable[str]] = ...) -> None: ...

class Draft(_message.Message):
    __slots__ = ("section", "sentences")
    SECTION_FIELD_NUMBER: _ClassVar[int]
    SENTENCES_FIELD_NUMBER: _ClassVar[int]
    section: str
    sentences: _containers.RepeatedScalarFieldContainer[str]
    def __init__(self, section: _Optional[str] = ..., sentences: _Optional[_Iterable[str]] = ...) -> None: ...

class Lesion(_message.Message):
    __slots__ = ("score", "left_share", "kind", "measures")
    class MeasuresEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: float
        def __init__(self, key: _Optional[str] = ..., value: _Optional[float] = ...) -> None: ...
    SCORE_FIELD_NUMBER: _ClassVar[int]
    LEFT_SHARE_FIELD_NUMBER: _ClassVar[int]
    KIND_FIELD_NUMBER: _ClassVar[int]
    MEASURES_FIELD_NUMBER: _ClassVar[int]
    score: float
    left_share: float
    kind: str
    measures: _containers.ScalarMap[str, float]
    def __init__(self, score: _Optional[float] = ..., left_share: _Optional[float] = ..., kind: _Optional[str] = ..., measures: _Optional[_Mapping[str, float]] = ...) -> None: ...
